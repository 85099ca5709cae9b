// Loads and runs a model compiled by tensorc, in a browser or in Node.
// The .wasm holds parts of wasi-libc and musl (Copyright 2005-2020 Rich Felker, et al.; MIT licence).

const defaultSource = () => new URL('@FILE@', import.meta.url);

/** For each of ONNX's numbers: the type's name, and the array that holds its elements. */
export const types = {
  1: ['float32', Float32Array],
  2: ['uint8', Uint8Array],
  3: ['int8', Int8Array],
  4: ['uint16', Uint16Array],
  5: ['int16', Int16Array],
  6: ['int32', Int32Array],
  7: ['int64', BigInt64Array],
  9: ['bool', Uint8Array],
  10: ['float16', globalThis.Float16Array ?? Uint16Array],
  11: ['float64', Float64Array],
  12: ['uint32', Uint32Array],
  13: ['uint64', BigUint64Array],
  16: ['bfloat16', Uint16Array],
  17: ['float8_e4m3fn', Uint8Array],
  18: ['float8_e4m3fnuz', Uint8Array],
  19: ['float8_e5m2', Uint8Array],
  20: ['float8_e5m2fnuz', Uint8Array],
  21: ['uint4', Uint8Array],
  22: ['int4', Int8Array],
  23: ['float4_e2m1fn', Uint8Array],
  24: ['float8_e8m0fnu', Uint8Array],
  25: ['uint2', Uint8Array],
  26: ['int2', Int8Array],
  27: ['float6_e2m3fn', Uint8Array],
  28: ['float6_e3m2fn', Uint8Array],
};

// The layout of a `tensorc_tensor`.
const [DATA, TYPE, RANK, SHAPE, TENSOR_BYTES, MAX_RANK] = [0, 4, 8, 16, 160, 16];
const OUT_OF_MEMORY = 5;

const decode = (bytes) => new TextDecoder().decode(bytes);
const toBytes = (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
const withStatus = (status, message) => Object.assign(new Error(message), { status });

/** The bytes of a file, as they arrive. */
async function* readChunks(source) {
  if (source instanceof ArrayBuffer) return yield new Uint8Array(source);
  if (ArrayBuffer.isView(source)) return yield toBytes(source);
  if (typeof source === 'string' || source instanceof URL) {
    const isFile = /^file:/.test(source) || !(globalThis.location || /^\w{2,}:/.test(source));
    if (isFile && globalThis.process?.versions?.node) {
      const files = 'node:fs'; // Not a literal, which a bundler for browsers would look for.
      const fs = await import(/* webpackIgnore: true */ /* @vite-ignore */ files);
      const path = /^file:/.test(source) ? new URL(source) : source;
      return yield* fs.createReadStream(path, { highWaterMark: 1 << 22 });
    }
    source = await fetch(source);
  }
  if (!source?.body) throw new TypeError('load takes a URL, a path, a Response, bytes or a Module');
  if (!source.ok) throw new Error(`cannot fetch ${source.url}: status ${source.status}`);
  const reader = source.body.getReader();
  for (let part; !(part = await reader.read()).done; ) yield part.value;
}

/** Where the section of weights starts, and where its contents do, if `bytes` reach so far. */
function findWeights(bytes) {
  let at = 8;
  const readNumber = () => {
    let number = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      byte = bytes[at++];
      number += (byte % 128) * scale;
    }
    return number;
  };
  while (at < bytes.length) {
    const start = at;
    const isCustom = bytes[at++] === 0;
    const end = readNumber() + at;
    const nameEnd = readNumber() + at;
    if (isCustom && decode(bytes.subarray(at, nameEnd)) === 'tensorc.weights') return [start, nameEnd];
    at = end;
  }
}

/** The module, and its weights in pieces. The engine never sees those, or it would keep a copy. */
async function readModule(source) {
  if (source instanceof WebAssembly.Module)
    return [source, getSections(source, 'weights').map((bytes) => new Uint8Array(bytes))];
  const chunks = readChunks(source);
  let head = new Uint8Array();
  let found;
  while (!(found = findWeights(head))) {
    const { value, done } = await chunks.next();
    if (done) throw new Error('this is not a whole model compiled by tensorc');
    const before = head;
    head = value;
    if (before.length > 0) {
      head = new Uint8Array(before.length + value.length);
      head.set(before);
      head.set(value, before.length);
    }
  }
  async function* readWeights() {
    yield head.subarray(found[1]);
    yield* chunks;
  }
  return [await WebAssembly.compile(head.subarray(0, found[0])), readWeights()];
}

const getSections = (module, name) => WebAssembly.Module.customSections(module, `tensorc.${name}`);

/** The bytes of an input's elements. */
function readElements({ name, type }, { data, dims }) {
  const [typeName, TypedArray] = types[type];
  const isBits = typeName.includes('float') && !TypedArray.name.startsWith('Float');
  if (Array.isArray(data) && !isBits)
    data = TypedArray.from(data, TypedArray.name.startsWith('Big') ? BigInt : Number);
  // By name, since an array may come from another realm.
  const accepted = { float16: 'Uint16Array', uint8: 'Uint8ClampedArray' }[typeName];
  if (![TypedArray.name, accepted ?? TypedArray.name].includes(data?.[Symbol.toStringTag]))
    throw new TypeError(`input '${name}' is ${typeName}, so its data must be a ${TypedArray.name}`);
  const count = dims.reduce((a, b) => a * b, 1);
  if (data.length !== count)
    throw new RangeError(`input '${name}' has ${data.length} elements, but [${dims}] is ${count}`);
  return toBytes(data);
}

class Model {
  #exports;
  #inputs;
  #outputs;

  constructor(exports, { inputs, outputs }, seed) {
    const describe = ({ name, type, shape }) => ({ name, type: types[type][0], shape });
    this.#exports = exports;
    this.#inputs = inputs;
    this.#outputs = outputs;
    this.inputNames = inputs.map((port) => port.name);
    this.outputNames = outputs.map((port) => port.name);
    this.inputMetadata = inputs.map(describe);
    this.outputMetadata = outputs.map(describe);
    this.#check(exports.create(BigInt(seed)));
  }

  async run(feeds) {
    return this.#call(feeds, true);
  }

  getOutputShapes(feeds) {
    return this.#call(feeds, false);
  }

  resetState() {
    this.#check(this.#wasm.reset());
  }

  getInfo() {
    const [cpu, arenaBytes, totalBytes, allocations] = [0, 1, 2, 3].map((i) => this.#wasm.query(i));
    return { cpu: this.#readText(cpu), arenaBytes, totalBytes, allocations };
  }

  async release() {
    this.#exports = undefined;
  }

  get #wasm() {
    if (!this.#exports) throw new Error('the model has been released');
    return this.#exports;
  }

  /** Any call into the module may grow its memory, which detaches the views of it. */
  get #memory() {
    return this.#wasm.memory.buffer;
  }

  #readText(address) {
    const bytes = new Uint8Array(this.#memory, address >>> 0);
    return decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  #check(status) {
    if (status !== 0) throw withStatus(status, this.#readText(this.#wasm.error(status)));
  }

  /** Copies bytes to a new block, and adds that to `blocks`. */
  #place(bytes, blocks) {
    const address = bytes.length < 2 ** 31 ? this.#wasm.allocate(bytes.length) >>> 0 : 0;
    if (!address) throw withStatus(OUT_OF_MEMORY, `cannot allocate ${bytes.length} bytes`);
    blocks.push(address);
    new Uint8Array(this.#memory, address).set(bytes);
    return address;
  }

  #writeInput(view, port, tensor, blocks) {
    const { name, type } = port;
    if (!tensor) throw new TypeError(`input '${name}' is missing`);
    const dims = tensor.dims && Array.from(tensor.dims, Number);
    if (!dims || dims.length > MAX_RANK || !dims.every((size) => Number.isInteger(size) && size >= 0))
      throw new TypeError(`input '${name}' needs dims: up to ${MAX_RANK} sizes, none negative`);
    if (tensor.type && tensor.type !== types[type][0])
      throw new TypeError(`input '${name}' is ${types[type][0]}, not ${tensor.type}`);
    view.setInt32(TYPE, type, true);
    view.setInt32(RANK, dims.length, true);
    dims.forEach((size, axis) => view.setBigInt64(SHAPE + 8 * axis, BigInt(size), true));
    if (blocks)
      view.setUint32(DATA, this.#place(readElements(port, { data: tensor.data, dims }), blocks), true);
  }

  #readOutput(address, hasElements) {
    const view = new DataView(this.#memory, address);
    const [type, TypedArray] = types[view.getInt32(TYPE, true)];
    const sizes = new BigInt64Array(this.#memory, address + SHAPE, view.getInt32(RANK, true));
    const dims = Array.from(sizes, Number);
    if (!hasElements) return { type, dims };
    const size = dims.reduce((a, b) => a * b, 1);
    const data = new TypedArray(this.#memory, view.getUint32(DATA, true), size).slice();
    return { type, dims, data, size };
  }

  #call(feeds, hasElements) {
    const unknown = Object.keys(feeds).find((name) => !this.inputNames.includes(name));
    if (unknown !== undefined)
      throw new TypeError(`there is no input '${unknown}'; there are: ${this.inputNames.join(', ')}`);
    const blocks = [];
    try {
      const tensors = new Uint8Array((this.#inputs.length + this.#outputs.length) * TENSOR_BYTES);
      this.#inputs.forEach((port, index) => {
        const view = new DataView(tensors.buffer, index * TENSOR_BYTES);
        this.#writeInput(view, port, feeds[port.name], hasElements && blocks);
      });
      const inputs = this.#place(tensors, blocks);
      this.#check(this.#wasm[hasElements ? 'run' : 'shapes'](inputs));
      const outputs = inputs + this.#inputs.length * TENSOR_BYTES;
      const read = (name, i) => [name, this.#readOutput(outputs + i * TENSOR_BYTES, hasElements)];
      return Object.fromEntries(this.outputNames.map(read));
    } finally {
      blocks.forEach((block) => this.#wasm.free(block));
    }
  }
}

export async function load(source = defaultSource(), { seed = 0 } = {}) {
  const [module, weights] = await readModule(await source);
  const [text] = getSections(module, 'model');
  if (!text) throw new Error('this is not a model compiled by tensorc');
  const description = JSON.parse(decode(text));
  // Modules for more demanding CPUs, the best first.
  const better = getSections(module, 'code').find((bytes) => WebAssembly.validate(bytes));
  const { exports } = await WebAssembly.instantiate(better ? await WebAssembly.compile(better) : module);
  const room = new Uint8Array(exports.memory.buffer, description.weightsAddress, description.weightBytes);
  let done = 0;
  for await (const chunk of weights) {
    room.set(chunk.subarray(0, Math.max(room.length - done, 0)), Math.min(done, room.length));
    done += chunk.length;
  }
  if (done < room.length) throw new Error('the weights of the model are cut short');
  return new Model(exports, description, seed);
}
