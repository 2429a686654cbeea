// Answers path_filters.py with the real picomatch and micromatch: one line of JSON for each line of JSON.
const readline = require("node:readline");
const load = (name) => require(require.resolve(name, { paths: [process.argv[2]] }));
const picomatch = load("picomatch");
const micromatch = load("micromatch");

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { pattern, patterns, paths } = JSON.parse(line);
  if (patterns) {
    console.log(JSON.stringify(micromatch(paths, patterns, { dot: true, noext: true })));
  } else {
    const isMatch = picomatch(pattern, { dot: true });
    console.log(JSON.stringify(paths.filter((path) => isMatch(path))));
  }
});
