// Labelled controls. Each holds text, as it was typed.
import type { ComponentChildren, InputHTMLAttributes, VNode } from "preact";
import { useState } from "preact/hooks";
import { plainNumber } from "../lib/format";
import { useUniqueId } from "../lib/ids";
import { breachOf, readNumber } from "../lib/typedNumber";
import { Icon } from "./Icon";

interface Common {
  label: string;
  note?: ComponentChildren;
  value: string;
  set: (value: string) => void;
}

function Field({
  id,
  label,
  note,
  children,
}: {
  id: string;
  label: string;
  note: ComponentChildren;
  children: VNode;
}): VNode {
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children}
      <small id={`${id}-note`}>{note}</small>
    </div>
  );
}

type InputProps = Common & { beside?: VNode } & Omit<InputHTMLAttributes, "label" | "value">;

/** With `type="number"`, its value is as Number() takes it, whichever way it was typed. */
export function Input(props: InputProps): VNode {
  return props.type === "number" ? <NumberInput {...props} /> : <TextInput {...props} />;
}

/** A browser's own field for numbers drops a decimal comma, so that 1,5 becomes 15. */
function NumberInput({ value, set, step, ...rest }: InputProps): VNode {
  const [typed, setTyped] = useState("");
  const text = readNumber(typed).value === value ? typed : value && plainNumber(Number(value));
  const [min, max] = [rest.min, rest.max].map((bound) =>
    bound === undefined ? bound : Number(bound),
  );
  const isWhole = step !== "any";
  const { problem } = readNumber(text);
  const breach = value && breachOf(Number(value), { min, max, isWhole });
  return (
    <TextInput
      {...rest}
      type="text"
      inputMode={isWhole ? "numeric" : "decimal"}
      autocomplete="off"
      problem={problem ?? breach}
      value={text}
      set={(edited) => {
        setTyped(edited);
        set(readNumber(edited).value);
      }}
    />
  );
}

function TextInput({
  label,
  note,
  value,
  set,
  beside,
  problem = "",
  ...rest
}: InputProps & { problem?: string }): VNode {
  const id = useUniqueId();
  return (
    <Field {...{ id, label, note }}>
      <div class="joined">
        <input
          ref={(input) => input?.setCustomValidity(problem)}
          id={id}
          aria-describedby={`${id}-note`}
          value={value}
          onInput={(event) => set(event.currentTarget.value)}
          {...(rest as object)}
        />
        {beside}
      </div>
    </Field>
  );
}

export function TextArea({
  label,
  note,
  value,
  set,
  rows,
  placeholder,
}: Common & { rows: number; placeholder?: string }): VNode {
  const id = useUniqueId();
  return (
    <Field {...{ id, label, note }}>
      <textarea
        {...{ id, rows, placeholder, value }}
        aria-describedby={`${id}-note`}
        spellcheck={false}
        autocapitalize="off"
        wrap="off"
        onInput={(event) => set(event.currentTarget.value)}
      />
    </Field>
  );
}

/** Values, and what each is called. */
export type Options = (readonly [string, string])[];

export function BareSelect({
  id,
  label,
  value,
  set,
  options,
}: Omit<Common, "label"> & { id?: string; label?: string; options: Options }): VNode {
  return (
    <select
      id={id}
      aria-label={label}
      value={value}
      onChange={(event) => set(event.currentTarget.value)}
    >
      {options.map(([key, text]) => (
        <option key={key} value={key}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Select({ label, note, ...rest }: Common & { options: Options }): VNode {
  const id = useUniqueId();
  return (
    <Field {...{ id, label, note }}>
      <BareSelect id={id} {...rest} />
    </Field>
  );
}

/** Radio buttons, side by side. */
export function Switch({ label, value, set, options }: Common & { options: Options }): VNode {
  const name = useUniqueId();
  return (
    <div class="switch" role="radiogroup" aria-label={label}>
      {options.map(([key, text]) => (
        <label key={key}>
          <input type="radio" name={name} checked={key === value} onChange={() => set(key)} />
          {text}
        </label>
      ))}
    </div>
  );
}

export function Check({
  label,
  checked,
  set,
}: {
  label: string;
  checked: boolean;
  set: (checked: boolean) => void;
}): VNode {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={checked}
        onChange={(event) => set(event.currentTarget.checked)}
      />
      {label}
    </label>
  );
}

export function Search({ label, value, set }: Common): VNode {
  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        maxLength={200}
        value={value}
        onInput={(event) => set(event.currentTarget.value)}
      />
    </div>
  );
}

/** A button that opens the browser's own file chooser. */
export function FileChooser({
  take,
  kind = "",
  children,
  ...rest
}: {
  take: (files: File[]) => void;
  kind?: string;
  children: ComponentChildren;
  multiple?: boolean;
  accept?: string;
  webkitdirectory?: boolean;
}): VNode {
  return (
    <label class={`button ${kind}`}>
      {children}
      <input
        type="file"
        class="unseen"
        {...rest}
        onChange={({ currentTarget }) => {
          take([...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
    </label>
  );
}
