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
  8: ['string', Array],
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
// Other numbers of tensorc.h.
const [NONE, STRING, SEQUENCE, MAP, OUT_OF_MEMORY] = [0, 8, 256, 257, 5];
const [IS_SEQUENCE, IS_MAP, IS_OPTIONAL, HAS_DEFAULT] = [1, 2, 4, 8];

const decode = (bytes) => new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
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

const countElements = (dims) => dims.reduce((a, b) => a * b, 1);

/** One call's traffic with the module's memory. Any call into the module may detach a view of that. */
class Exchange {
  #blocks = [];

  /** Without `hasElements`, only types and sizes pass. */
  constructor(wasm, hasElements) {
    Object.assign(this, { wasm, hasElements });
  }

  close() {
    this.#blocks.forEach((block) => this.wasm.free(block));
  }

  /** The address of a copy of an array, which lasts until `close`. */
  place(array) {
    const bytes = toBytes(array);
    const address = bytes.length < 2 ** 31 ? this.wasm.allocate(bytes.length) >>> 0 : 0;
    if (!address) throw withStatus(OUT_OF_MEMORY, `cannot allocate ${bytes.length} bytes`);
    this.#blocks.push(address);
    new Uint8Array(this.wasm.memory.buffer, address).set(bytes);
    return address;
  }

  /** The address of an array of `tensorc_tensor`, each given as its type, dims and data's address. */
  placeTensors(tensors) {
    const view = new DataView(new ArrayBuffer(tensors.length * TENSOR_BYTES));
    tensors.forEach(([type = NONE, dims = [], data = 0], index) => {
      const at = index * TENSOR_BYTES;
      view.setUint32(at + DATA, data, true);
      view.setInt32(at + TYPE, type, true);
      view.setInt32(at + RANK, dims.length, true);
      dims.forEach((size, axis) => view.setBigInt64(at + SHAPE + 8 * axis, BigInt(size), true));
    });
    return this.place(view);
  }

  placeStrings(name, strings) {
    if (!Array.isArray(strings) || !strings.every((string) => typeof string === 'string'))
      throw new TypeError(`input '${name}' is string, so its data must be an array of strings`);
    const encoder = new TextEncoder();
    const texts = strings.map((string) => encoder.encode(string));
    return this.place(new Uint32Array(texts.flatMap((text) => [this.place(text), text.length])));
  }

  placeNumbers(name, [type, TypedArray], data) {
    const isBits = type.includes('float') && !TypedArray.name.startsWith('Float');
    if (Array.isArray(data) && !isBits)
      data = TypedArray.from(data, TypedArray.name.startsWith('Big') ? BigInt : Number);
    // By name, since an array may come from another realm.
    const accepted = { float16: 'Uint16Array', uint8: 'Uint8ClampedArray' }[type];
    if (![TypedArray.name, accepted ?? TypedArray.name].includes(data?.[Symbol.toStringTag]))
      throw new TypeError(`input '${name}' is ${type}, so its data must be a ${TypedArray.name}`);
    return this.place(data);
  }

  writeTensor(name, type, tensor) {
    const dims = tensor?.dims && Array.from(tensor.dims, Number);
    if (!(dims?.length <= MAX_RANK && dims.every((size) => Number.isSafeInteger(size) && size >= 0)))
      throw new TypeError(`input '${name}' needs dims: up to ${MAX_RANK} sizes, none negative`);
    if (tensor.type && tensor.type !== types[type][0])
      throw new TypeError(`input '${name}' is ${types[type][0]}, not ${tensor.type}`);
    if (!this.hasElements) return [type, dims];
    const { data } = tensor;
    const address =
      type === STRING ? this.placeStrings(name, data) : this.placeNumbers(name, types[type], data);
    const count = countElements(dims);
    if (data.length !== count)
      throw new RangeError(`input '${name}' has ${data.length} elements, but [${dims}] is ${count}`);
    return [type, dims, address];
  }

  write({ name, type, keyType, form }, value) {
    const contain = (kind, items) => [kind, [items.length], this.placeTensors(items)];
    if (value === undefined || value === null) {
      if (form & IS_OPTIONAL) return [];
      throw new TypeError(`input '${name}' is missing`);
    }
    if (form & IS_SEQUENCE) {
      if (!Array.isArray(value)) throw new TypeError(`input '${name}' must be an array of tensors`);
      return contain(SEQUENCE, value.map((item) => this.writeTensor(name, type, item)));
    }
    if (form & IS_MAP) {
      const entries = value.entries ? [...value.entries()] : Object.entries(value);
      const write = (own, i) =>
        this.writeTensor(name, own, { dims: [entries.length], data: entries.map((e) => e[i]) });
      return contain(MAP, [keyType, type].map(write));
    }
    return this.writeTensor(name, type, value);
  }

  /** The values of an array of `tensorc_tensor`. */
  readAll(address, count) {
    return Array.from({ length: count }, (_, index) => this.read(address + index * TENSOR_BYTES));
  }

  read(address) {
    const { buffer } = this.wasm.memory;
    const view = new DataView(buffer, address);
    const [start, number] = [view.getUint32(DATA, true), view.getInt32(TYPE, true)];
    const rank = view.getInt32(RANK, true);
    const dims = rank < 0 ? null : Array.from(new BigInt64Array(buffer, address + SHAPE, rank), Number);
    const [type, TypedArray] = types[number] ?? [number === MAP ? 'map' : 'sequence'];
    if (number === NONE) return null;
    if (!this.hasElements) return { type, dims };
    const size = countElements(dims);
    if (number === SEQUENCE) return this.readAll(start, size);
    if (number === MAP) {
      const [keys, values] = this.readAll(start, size);
      return new Map(Array.from(keys.data, (key, index) => [key, values.data[index]]));
    }
    const readString = (_, i) =>
      decode(new Uint8Array(buffer, ...new Uint32Array(buffer, start + 8 * i, 2)));
    const data =
      number === STRING
        ? Array.from({ length: size }, readString)
        : new TypedArray(buffer, start, size).slice();
    return { type, dims, data, size };
  }
}

function describePort({ name, type, keyType, form, shape }) {
  const isTensor = !(form & (IS_SEQUENCE | IS_MAP));
  const described = { name, isTensor, type: types[type][0], shape };
  if (form & IS_MAP) described.keyType = types[keyType][0];
  if (form & IS_SEQUENCE) described.isSequence = true;
  if (form & IS_OPTIONAL) described.isOptional = true;
  return described;
}

class Model {
  #exports;
  #inputs;

  constructor(exports, { inputs, outputs }, seed) {
    this.#exports = exports;
    this.#inputs = inputs;
    this.inputNames = inputs.filter((port) => !(port.form & HAS_DEFAULT)).map((port) => port.name);
    this.outputNames = outputs.map((port) => port.name);
    this.inputMetadata = inputs.map(describePort);
    this.outputMetadata = outputs.map(describePort);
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

  #readText(address) {
    const bytes = new Uint8Array(this.#wasm.memory.buffer, address >>> 0);
    return decode(bytes.subarray(0, bytes.indexOf(0)));
  }

  #check(status) {
    if (status !== 0) throw withStatus(status, this.#readText(this.#wasm.error(status)));
  }

  #call(feeds, hasElements) {
    const unknown = Object.keys(feeds).find((name) => !this.#inputs.some((i) => i.name === name));
    if (unknown !== undefined)
      throw new TypeError(`there is no input '${unknown}'; there are: ${this.inputNames.join(', ')}`);
    const exchange = new Exchange(this.#wasm, hasElements);
    try {
      const inputs = exchange.placeTensors(this.#inputs.map((i) => exchange.write(i, feeds[i.name])));
      const outputs = exchange.placeTensors(this.outputNames.map(() => []));
      this.#check(this.#wasm[hasElements ? 'run' : 'shapes'](inputs, outputs));
      const values = exchange.readAll(outputs, this.outputNames.length);
      return Object.fromEntries(this.outputNames.map((name, index) => [name, values[index]]));
    } finally {
      exchange.close();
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
