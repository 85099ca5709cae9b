// The server of protocol.h for WebAssembly. It goes through the loader that users get.

import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { load, types } from './model.mjs';

const [LOAD, CREATE, RUN, SHAPES, RESET, QUERY] = [0, 1, 2, 3, 4, 5];
const BAD_ARGUMENT = 1;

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

function receiveTensor() {
  const [type, TypedArray] = types[receiveNumber()];
  const dims = receiveList(receiveNumber);
  return { type, dims, data: new TypedArray(receiveText()) };
}

function send(view) {
  const bytes = new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
  for (let done = 0; done < bytes.length; ) done += writeSync(1, bytes, done);
}
const sendNumbers = (...numbers) => send(BigInt64Array.from(numbers, BigInt));

function reply(status, text = '') {
  const bytes = new TextEncoder().encode(text);
  sendNumbers(status, bytes.length);
  send(bytes);
}

function replyWithTensors(tensors) {
  reply(0);
  sendNumbers(tensors.length);
  for (const { type, dims, data = new Uint8Array() } of tensors) {
    const number = Object.keys(types).find((key) => types[key][0] === type);
    sendNumbers(number, dims.length, ...dims, data.byteLength);
    send(data);
  }
}

let file;
let model;

async function answer(request) {
  if (request === LOAD) {
    const last = file;
    file = openSync(new TextDecoder().decode(receiveText()));
    if (last !== undefined) closeSync(last);
    reply(0);
  } else if (request === CREATE) {
    const [, seed] = [receiveNumber(), receiveBigInt()];
    await model?.release();
    model = await load(`/proc/self/fd/${file}`, { seed });
    reply(0);
  } else if (request === RUN || request === SHAPES) {
    const inputs = receiveList(receiveTensor);
    const feeds = Object.fromEntries(model.inputNames.map((name, index) => [name, inputs[index]]));
    const outputs = request === RUN ? await model.run(feeds) : model.getOutputShapes(feeds);
    replyWithTensors(model.outputNames.map((name) => outputs[name]));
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
