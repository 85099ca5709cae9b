// The server of protocol.h for WebAssembly. It goes through the loader that users get.

import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { load, types } from './model.mjs';

const [LOAD, CREATE, RUN, SHAPES, RESET, QUERY] = [0, 1, 2, 3, 4, 5];
const [NONE, STRING, SEQUENCE, MAP, BAD_ARGUMENT] = [0, 8, 256, 257, 1];
const numbers = { sequence: SEQUENCE, map: MAP };
for (const [number, [name]] of Object.entries(types)) numbers[name] = Number(number);

if (parseInt(process.versions.node) < 21) setFlagsFromString('--experimental-wasm-relaxed-simd');

function receive(count) {
  const bytes = new Uint8Array(count);
  for (let done = 0; done < count; ) {
    const more = readSync(0, bytes, done, Math.min(count - done, 1 << 30));
    if (more === 0) process.exit(0);
    done += more;
  }
  return bytes.buffer;
}
const receiveBigInt = () => new BigInt64Array(receive(8))[0];
const receiveNumber = () => Number(receiveBigInt());
const receiveText = () => receive(receiveNumber());
const receiveList = (receiveOne) => Array.from({ length: receiveNumber() }, receiveOne);

const receiveString = () => Buffer.from(receiveText()).toString();

function receiveValue() {
  const [number, dims] = [receiveNumber(), receiveList(receiveNumber)];
  if (number === SEQUENCE) return receiveList(receiveValue);
  if (number === MAP) {
    // A request for shapes has only the number of keys.
    const [keys, values] = receiveList(receiveValue);
    return new Map(Array.from({ length: keys.dims[0] }, (_, i) => [keys.data[i] ?? i, values.data[i]]));
  }
  const [type, TypedArray] = types[number] ?? ['', Uint8Array];
  const data = number === STRING ? receiveList(receiveString) : new TypedArray(receiveText());
  return number === NONE ? null : { type, dims, data };
}

function send(view) {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  for (let done = 0; done < bytes.length; ) done += writeSync(1, bytes, done);
}
const sendNumbers = (...numbers) => send(BigInt64Array.from(numbers, BigInt));

function sendText(text) {
  const bytes = typeof text === 'string' ? Buffer.from(text) : text;
  sendNumbers(bytes.byteLength);
  send(bytes);
}

function reply(status, text = '') {
  sendNumbers(status);
  sendText(text);
}

function sendValue(value, port) {
  const toVector = (type, elements) => {
    const data = types[numbers[type]][1].from(elements);
    return { type, dims: [data.length], data };
  };
  if (Array.isArray(value)) value = { type: 'sequence', dims: [value.length], data: value };
  if (value instanceof Map) {
    const data = [toVector(port.keyType, value.keys()), toVector(port.type, value.values())];
    value = { type: 'map', dims: [2], data };
  }
  const { type, dims, data = [] } = value ?? { dims: [] };
  sendNumbers(numbers[type] ?? NONE, dims?.length ?? -1, ...(dims ?? []));
  if (!Array.isArray(data)) return sendText(data);
  sendNumbers(data.length);
  for (const element of data) (type === 'string' ? sendText : sendValue)(element, port);
}

let file;
let model;

async function answer(request) {
  if (request === LOAD) {
    const last = file;
    file = openSync(receiveString());
    if (last !== undefined) closeSync(last);
    reply(0);
  } else if (request === CREATE) {
    const [, seed] = [receiveNumber(), receiveBigInt()];
    await model?.release();
    model = await load(`/proc/self/fd/${file}`, { seed });
    reply(0);
  } else if (request === RUN || request === SHAPES) {
    const inputs = receiveList(receiveValue);
    const feeds = Object.fromEntries(inputs.map((value, i) => [model.inputMetadata[i].name, value]));
    const outputs = request === RUN ? await model.run(feeds) : model.getOutputShapes(feeds);
    reply(0);
    sendNumbers(model.outputNames.length);
    for (const port of model.outputMetadata) sendValue(outputs[port.name], port);
  } else if (request === RESET) {
    model.resetState();
    reply(0);
  } else if (request === QUERY) {
    const { cpu, arenaBytes, totalBytes, allocations } = model.getInfo();
    reply(0, cpu);
    sendNumbers(1, arenaBytes, totalBytes, allocations);
  }
}

for (;;) {
  await answer(receiveNumber()).catch((error) => {
    if (error instanceof WebAssembly.RuntimeError) throw error; // A crash.
    reply(error.status ?? BAD_ARGUMENT, error.message);
  });
}
