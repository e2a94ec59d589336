// Finds the texts in the portal's source, and the English there that bypasses the catalogue.
import { readFileSync } from "node:fs";
import ts from "typescript";

const TRANSLATORS = ["t", "rich"];
const EXEMPTION = "Not for translation";
/** Attributes that are shown, so that even one word in lower case is a text. */
const SHOWN = /^(alt|aria-label|label|lead|note|placeholder|refusal|summary|text|title|verb)$/;
const NEVER_SHOWN = /^(class|d|href|key|rel|style|transform|translate|viewBox)$/;
const PROSE = /^\W*[A-Z][a-z]|^[A-Z]+s$|(^|[\s(])[a-z]{2,}[,:.]?\s|\s[a-z]{2,}\b/;
/** A route of the API, or the name of a header. */
const TECHNICAL = /^[A-Z]{3,6} \/|^\w+(-[A-Z]\w+)+$/;
const WORD = /\p{L}{2}/u;

function isTranslation(node) {
  return ts.isCallExpression(node) && TRANSLATORS.includes(node.expression.getText());
}

/** A long text is written as several, with + between them. */
function literalOf(node) {
  if (ts.isStringLiteralLike(node)) return node.text;
  if (!ts.isBinaryExpression(node) || node.operatorToken.kind !== ts.SyntaxKind.PlusToken) return;
  const parts = [node.left, node.right].map(literalOf);
  return parts.includes(undefined) ? undefined : parts.join("");
}

function isExempt(node, source) {
  if (ts.isImportDeclaration(node) || ts.isTypeNode(node) || ts.isModuleDeclaration(node))
    return true;
  if (ts.isJsxAttribute(node) && NEVER_SHOWN.test(node.name.getText())) return true;
  if (ts.isJsxElement(node)) return node.openingElement.tagName.getText() === "code";
  return source.text.slice(node.pos, node.getStart()).includes(EXEMPTION);
}

function isComparison({ parent }) {
  return ts.isBinaryExpression(parent) && /^([=!]==|in)$/.test(parent.operatorToken.getText());
}

/** Whether its value goes straight into an element, or into an attribute that is shown. */
function isShown(node) {
  const { parent } = node;
  if (ts.isJsxAttribute(parent)) return SHOWN.test(parent.name.getText());
  if (ts.isJsxExpression(parent)) return !ts.isJsxAttribute(parent.parent) || isShown(parent);
  const passesOn =
    ts.isTemplateExpression(parent) ||
    ts.isTemplateSpan(parent) ||
    ts.isParenthesizedExpression(parent) ||
    (ts.isConditionalExpression(parent) && parent.condition !== node) ||
    (ts.isBinaryExpression(parent) && !isComparison(node));
  return passesOn && isShown(parent);
}

function isBypass(node) {
  if (ts.isJsxText(node)) return WORD.test(node.text);
  if (!ts.isStringLiteral(node) && !ts.isTemplateLiteralToken(node)) return false;
  if (isComparison(node) || TECHNICAL.test(node.text)) return false;
  return PROSE.test(node.text) || (isShown(node) && WORD.test(node.text));
}

/** `texts` has each call of t() and rich(): its English, unless that is not a literal, and the
 * names of the values that it gives. `bypasses` has the nodes of the other English. */
export function readSource(path) {
  const source = ts.createSourceFile(
    path,
    readFileSync(path, "utf8"),
    ts.ScriptTarget.Latest,
    true,
  );
  const placeOf = (node) =>
    `${path}:${source.getLineAndCharacterOfPosition(node.getStart()).line + 1}`;
  const [texts, bypasses] = [[], []];
  function visit(node, exempt) {
    if (isTranslation(node)) {
      const [english, values] = node.arguments;
      texts.push({
        place: placeOf(node),
        english: literalOf(english),
        isRich: node.expression.getText() === "rich",
        given: values?.properties?.map(({ name }) => name?.getText()) ?? [],
      });
      return values && visit(values, exempt);
    }
    exempt ||= node !== source && isExempt(node, source);
    if (!exempt && isBypass(node)) bypasses.push({ place: placeOf(node), node });
    ts.forEachChild(node, (child) => void visit(child, exempt));
  }
  visit(source, false);
  return { texts, bypasses };
}
