// The fields that an app adds to the launch form.
import type { VNode } from "preact";
import type { Choices, Offers } from "../../api/types";
import { translated } from "../../lib/text";
import { Check, Input, Select } from "../../ui/fields";

type AppField = Offers["apps"][number]["fields"][number];
export type FieldValues = Record<string, string>;

/** A value from another day may be for a field that has changed since. */
function fits({ type, choices }: AppField, value: unknown): value is string {
  if (typeof value !== "string") return false;
  if (type === "choice") return choices.includes(value);
  if (type === "flag") return value === "yes" || value === "no";
  return type === "text" || type === "path" || !Number.isNaN(Number(value));
}

/** What each field holds: the first of `sources` that fits, or else its default. */
export function valuesOf(fields: AppField[], sources: Choices["fields"][]): FieldValues {
  return Object.fromEntries(
    fields.map((field) => {
      const known = sources.map((source) => source?.[field.name]);
      return [field.name, known.find((value) => fits(field, value)) ?? field.default ?? ""];
    }),
  );
}

function Control({
  field,
  value,
  set,
}: {
  field: AppField;
  value: string;
  set: (value: string) => void;
}): VNode {
  const { type, required } = field;
  const label = translated(field.label);
  const note = field.note && translated(field.note);
  const common = { label, note, value, set };
  if (type === "flag")
    return (
      <div class="field">
        <Check label={label} checked={value === "yes"} set={(on) => set(on ? "yes" : "no")} />
        {note && <small>{note}</small>}
      </div>
    );
  if (type === "choice")
    return <Select {...common} options={field.choices.map((choice) => [choice, choice])} />;
  if (type === "integer" || type === "number")
    return (
      <Input
        {...common}
        type="number"
        step={type === "number" ? "any" : 1}
        min={field.min ?? undefined}
        max={field.max ?? undefined}
        required={required}
      />
    );
  return <Input {...common} required={required} spellcheck={false} autocapitalize="off" />;
}

export function AppFields({
  fields,
  values,
  set,
}: {
  fields: AppField[];
  values: FieldValues;
  set: (values: FieldValues) => void;
}): VNode {
  return (
    <>
      {fields.map((field) => (
        <Control
          key={field.name}
          field={field}
          value={values[field.name] ?? ""}
          set={(value) => set({ ...values, [field.name]: value })}
        />
      ))}
    </>
  );
}
