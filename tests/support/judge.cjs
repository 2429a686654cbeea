// Answers judge.py with GitHub's own parser and evaluator: one line of JSON for each line of JSON.
const readline = require("node:readline");
const github = require(process.argv[2]);

async function findErrors({ text, files }) {
  const parsed = github.parseWorkflow({ name: "workflow.yml", content: text }, new github.NoOperationTraceWriter());
  if (parsed.value) {
    const provider = { getFileContent: async ({ path }) => ({ name: path, content: files[path] }) };
    await github.convertWorkflowTemplate(parsed.context, parsed.value, provider, {
      fetchReusableWorkflowDepth: files ? 1 : 0,
      featureFlags: new github.FeatureFlags({ all: true }),
    });
  }
  return parsed.context.errors.getErrors().map((error) => error.message);
}

function toData(value) {
  return JSON.parse(JSON.stringify(value), github.data.reviver);
}

function evaluate({ expression, contexts, functions }) {
  const definitions = Object.entries(functions).map(([name, result]) => {
    return { name, minArgs: 0, maxArgs: 255, call: () => toData(result) };
  });
  const { tokens } = new github.Lexer(expression).lex();
  const tree = new github.Parser(tokens, Object.keys(contexts), definitions).parse();
  const byName = new Map(definitions.map((definition) => [definition.name.toLowerCase(), definition]));
  const result = new github.Evaluator(tree, toData(contexts), byName).evaluate();
  return JSON.parse(JSON.stringify(result, github.data.replacer));
}

async function serve() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const question = JSON.parse(line);
    try {
      const value = "text" in question ? await findErrors(question) : evaluate(question);
      console.log(JSON.stringify({ value }));
    } catch (error) {
      console.log(JSON.stringify({ error: error.message }));
    }
  }
}

serve();
