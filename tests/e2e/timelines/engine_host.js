// Runs the web worker that holds Perfetto's WebAssembly engine. Its message port is stdin and stdout.
const { readFileSync } = require("node:fs");

process.chdir(process.argv[2]);

const worker = { location: { href: "http://localhost/" } };
const silence = () => {};
const workerGlobals = {
  self: worker,
  WorkerGlobalScope: Object,
  console: { log: silence, warn: silence, error: console.error },
  // With `process` in sight, the engine would refuse to start outside a browser.
  process: undefined,
  XMLHttpRequest: class {
    open(method, file) {
      this.file = file.split("/").pop();
    }
    send() {
      this.response = readFileSync(this.file);
    }
  },
};
const start = new Function(...Object.keys(workerGlobals), readFileSync("engine_bundle.js", "utf8"));
start(...Object.values(workerGlobals));

const port = { postMessage: (bytes) => process.stdout.write(bytes) };
worker.onmessage({ data: port });
process.stdin.on("data", (data) => port.onmessage({ data }));
