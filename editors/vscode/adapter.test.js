// Drives `lockstep dap` as VS Code does. TestDebugAdapter in internal/cli runs this.
const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { test } = require('node:test');
const { DebugClient } = require('@vscode/debugadapter-testsupport');

const examples = path.join(__dirname, '..', '..', 'examples');
const neighbours = {
  program: path.join(examples, 'neighbours.wgsl'),
  args: ['--bind', 'src=iota:16', '--bind', 'dst=zeros:16', '--groups', '2', '--subgroup-size', '4'],
};

// Debugger adds to the client what each test needs.
class Debugger extends DebugClient {
  static async open(t, initialize) {
    const adapter = spawn('lockstep', ['dap'], { stdio: ['pipe', 'pipe', 'inherit'] });
    const exited = new Promise((resolve) => adapter.on('exit', resolve));
    const d = new Debugger('', '', 'lockstep');
    d.defaultTimeout = 60000;
    d.connect(adapter.stdout, adapter.stdin);
    t.after(async () => {
      await d.disconnectRequest();
      assert.equal(await exited, 0);
    });
    d.capabilities = (await d.initializeRequest(initialize)).body;
    return d;
  }

  static async launched(t, configuration, initialize) {
    const d = await Debugger.open(t, initialize);
    await Promise.all([d.waitForEvent('initialized'), d.launchRequest(configuration)]);
    d.program = configuration.program;
    return d;
  }

  async breakAt(...breakpoints) {
    return (await this.setBreakpointsRequest({ source: { path: this.program }, breakpoints })).body.breakpoints;
  }

  // go sends a request for the thread that last stopped, and returns the next stop, as "reason function:line ...".
  async go(request) {
    const [stopped] = await Promise.all([this.waitForEvent('stopped'), this.send(request, { threadId: this.stop?.threadId })]);
    this.stop = stopped.body;
    this.frames = (await this.stackTraceRequest({ threadId: this.stop.threadId })).body.stackFrames;
    return [this.stop.reason, ...this.frames.map((f) => `${f.name}:${f.line}`)].join(' ');
  }

  async children(variablesReference, page) {
    return (await this.variablesRequest({ variablesReference, ...page })).body.variables;
  }

  async scope(name, frame = 0) {
    const { scopes } = (await this.scopesRequest({ frameId: this.frames[frame].id })).body;
    return this.children(scopes.find((s) => s.name === name).variablesReference);
  }

  async value(expression) {
    return (await this.evaluateRequest({ expression, frameId: this.frames[0].id })).body.result;
  }

  async thread() {
    return (await this.threadsRequest()).body.threads.find((thread) => thread.id === this.stop.threadId).name;
  }
}

const spell = (variables) => variables.map((v) => `${v.name}=${v.value}`).join(', ');

function scratch(t, name, text) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'lockstep-'));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}

test('a condition picks the invocation, whose frames have their variables', async (t) => {
  const d = await Debugger.launched(t, neighbours);
  const set = await d.breakAt({ line: 6, condition: 'i == 15 && tile[i - 1] > 13.5' }, { line: 99 }, { line: 12, condition: 'i ==' });
  assert.deepEqual(set.map((b) => [b.verified, b.line]), [[true, 7], [false, undefined], [false, 12]]);
  assert.equal(await d.go('configurationDone'), 'breakpoint at:7 main:16');
  assert.equal(await d.thread(), 'invocation 15 of workgroup 0');
  assert.equal((await d.threadsRequest()).body.threads.length, 16);
  assert.equal(d.frames[0].source.path, neighbours.program);
  assert.equal(spell(await d.scope('Locals')), 'i=15');
  assert.equal(spell(await d.scope('Locals', 1)), 'i=15, sum=14, d=0');

  const [i] = await d.scope('Across the subgroup');
  assert.equal(i.value, '12 13 14 15');
  assert.equal(spell(await d.children(i.variablesReference)), 'lane 0=12, lane 1=13, lane 2=14, lane 3=15');
  const [tile] = await d.scope('Workgroup');
  assert.equal(tile.indexedVariables, 16);
  assert.equal(spell(await d.children(tile.variablesReference, { start: 14, count: 5 })), '[14]=14, [15]=15');
  assert.equal(await d.value('src[i] / 2 + 1'), '8.5');
  await assert.rejects(d.value('tile[i + 1]'), /its elements go from 0 to 15/);

  assert.equal(await d.go('continue'), 'breakpoint at:7 main:16');
  assert.equal(await d.thread(), 'invocation 14 of workgroup 0');
  await d.go('continue');
  assert.match(await d.thread(), /of workgroup 1/);
  await d.go('reverseContinue');
  assert.equal(await d.thread(), 'invocation 14 of workgroup 0');
  assert.equal(await d.value('dst[3]'), '0');
  await d.breakAt();
  await Promise.all([d.waitForEvent('terminated'), d.continueRequest({ threadId: 1 })]);
});

test('steps go in, over, out and backwards', async (t) => {
  const d = await Debugger.launched(t, { ...neighbours, stopOnEntry: true });
  assert.ok(d.capabilities.supportsStepBack);
  assert.equal(await d.go('configurationDone'), 'entry main:11');
  d.stop.threadId = 6;
  for (const [request, want] of [
    ['next', 'main:12'], ['next', 'main:13'], ['next', 'main:14'], ['next', 'main:15'], ['next', 'main:16'],
    ['stepIn', 'at:7 main:16'], ['stepOut', 'main:16'], ['next', 'main:15'], ['next', 'main:16'], ['next', 'main:15'],
  ]) {
    assert.equal(await d.go(request), 'step ' + want);
  }
  assert.equal(await d.value('sum'), '9');
  assert.equal(await d.go('stepBack'), 'step main:16');
  assert.equal(await d.value('sum'), '4');
  for (const line of [15, 16, 15, 14, 13, 12]) {
    assert.equal(await d.go('stepBack'), 'step main:' + line);
  }
  assert.equal(await d.value('tile[5]'), '0');
  assert.equal(await d.go('reverseContinue'), 'entry main:11');
});

test('a data breakpoint stops the invocation that writes', async (t) => {
  const d = await Debugger.launched(t, { ...neighbours, stopOnEntry: true, workgroup: '1' });
  await d.go('configurationDone');
  const dst = (await d.scope('Resources')).find((v) => v.name === 'dst');
  const { dataId, description } = (await d.dataBreakpointInfoRequest({ variablesReference: dst.variablesReference, name: '[9]' })).body;
  assert.equal(description, 'dst[9]');
  await d.setDataBreakpointsRequest({ breakpoints: [{ dataId, accessType: 'write' }] });
  assert.equal(await d.go('continue'), 'data breakpoint main:18');
  assert.equal(await d.thread(), 'invocation 9 of workgroup 1');
});

test('it stops at a finding', async (t) => {
  const d = await Debugger.launched(t, { cwd: examples, program: 'matmul_race.wgsl', args: ['--groups', '2,2', '--bind', 'n=16', '--auto'] });
  await d.setExceptionBreakpointsRequest({ filters: d.capabilities.exceptionBreakpointFilters.map((f) => f.filter) });
  assert.equal(await d.go('configurationDone'), 'exception main:15');
  assert.ok(d.stop.text.startsWith('data race: ' + await d.thread()), d.stop.text);
});

test('a loop that never ends can be paused', async (t) => {
  const program = scratch(t, 'spin.wgsl', `@group(0) @binding(0) var<storage, read_write> v: array<u32>;
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
      while i == 1 && v[0] != 1 { v[0] += 2; }
    }`);
  const d = await Debugger.launched(t, { program, args: ['--bind', 'v=0', '--timeout', '100ms'] });
  await d.configurationDoneRequest();
  await new Promise((resolve) => setTimeout(resolve, 200));
  assert.equal(await d.go('pause'), 'pause main:3');
  assert.deepEqual((await d.threadsRequest()).body.threads.map((thread) => thread.name),
    ['invocation 0 of workgroup 0 (inactive)', 'invocation 1 of workgroup 0']);
});

test('a module without lines is shown as its instructions', async (t) => {
  const assembly = execFileSync('lockstep', ['dis', '-'], { input: execFileSync('lockstep', ['compile', neighbours.program, '-o', '-']) });
  const stripped = assembly.toString().replace(/^ *OpSource [^]*?\n"\n/m, '').replace(/^ *Op(Line|Name|MemberName) .*\n/gm, '');
  const program = scratch(t, 'bare.spv', execFileSync('lockstep', ['as', '-', '-o', '-'], { input: stripped }));
  const d = await Debugger.launched(t, { program, args: ['--auto'], stopOnEntry: true });
  await d.go('configurationDone');
  const { source } = d.frames[0];
  const lines = (await d.sourceRequest({ sourceReference: source.sourceReference })).body.content.split('\n');
  const line = lines.findIndex((text) => text.includes('OpFDiv')) + 1;
  await d.setBreakpointsRequest({ source, breakpoints: [{ line }] });
  assert.match(await d.go('continue'), new RegExp(`^breakpoint \\S+:${line}$`));
  assert.equal(await d.value(lines[line - 1].match(/OpFDiv \S+ (\S+)/)[1] + ' > 0'), '1');
});

test('mistakes are answered', async (t) => {
  const d = await Debugger.open(t);
  await assert.rejects(d.threadsRequest(), /no shader has been launched/);
  await assert.rejects(d.launchRequest({ program: neighbours.program }), /nothing is bound to .*src/);
  await d.launchRequest({ ...neighbours, stopOnEntry: true });
  await assert.rejects(d.stackTraceRequest({ threadId: 1 }), /not stopped/);
  await d.go('configurationDone');
  await assert.rejects(d.nextRequest({ threadId: 17 }), /they go from 1 to 16/);
  await assert.rejects(d.variablesRequest({ variablesReference: 99 }), /no variable 99/);
  await assert.rejects(d.send('fly'), /not supported/);
});

test('lines and columns start at 1 unless the client says otherwise', async (t) => {
  for (const [said, first] of [[{}, 1], [{ linesStartAt1: false, columnsStartAt1: false }, 0]]) {
    const d = await Debugger.launched(t, neighbours, { adapterID: 'lockstep', ...said });
    await d.breakAt({ line: 11 + first });
    assert.equal(await d.go('configurationDone'), `breakpoint main:${11 + first}`);
    assert.equal(d.frames[0].column, first);
    assert.deepEqual((await d.scope('Workgroup')).map((v) => v.value.slice(0, 6)), ['[0, 0,']); // line 12 has not run
  }
});
