// The types of a model compiled by tensorc.

/** A tensor of onnxruntime-web is one too. A plain array of numbers is converted. */
export interface Input<Type extends string, Data> {
  readonly data: Data | (Type extends 'string' ? never : readonly (number | bigint | boolean)[]);
  readonly dims: readonly number[];
  readonly type?: Type;
}

/** The data is the caller's own copy. */
export interface Output<Type extends string, Data> {
  readonly type: Type;
  readonly data: Data;
  readonly dims: number[];
  readonly size: number;
}

/** A Float16Array where the engine has one, and else the elements' bits. */
export type HalfArray = typeof globalThis extends { Float16Array: { prototype: infer Halves } }
  ? Halves | Uint16Array
  : Uint16Array;

@PORTS@
export interface Metadata {
  readonly name: string;
  readonly isTensor: boolean;
  readonly isSequence?: true;
  readonly isOptional?: true;
  /** Only a map, or a sequence of maps, has one. */
  readonly keyType?: string;
  /** Of the elements, or of a map's values. */
  readonly type: string;
  /** A size that is chosen at run time is its name, which may be empty. */
  readonly shape: readonly (number | string)[];
}

export interface Model {
  readonly inputNames: readonly (keyof Inputs)[];
  readonly outputNames: readonly (keyof Outputs)[];
  readonly inputMetadata: readonly Metadata[];
  readonly outputMetadata: readonly Metadata[];
  /** Runs on the calling thread. An error from the model has the C API's `status`. */
  run(feeds: Inputs): Promise<Outputs>;
  /** What `run` would give for inputs of these dims, with -1 for a size that depends on data. */
  getOutputShapes(feeds: { [Name in keyof Inputs]: Inputs[Name] | { dims: readonly number[] } }): {
    [Name in keyof Outputs]: { type: string; dims: number[] | null } | null;
  };
  /** Returns every state to how it starts. */
  resetState(): void;
  getInfo(): { cpu: string; arenaBytes: number; totalBytes: number; allocations: number };
  /** Lets the model's memory be collected. */
  release(): Promise<void>;
}

export type Source = string | URL | Response | BufferSource | WebAssembly.Module;

/** By default, `source` is the .wasm beside this file. `seed` is for random operators. */
export function load(
  source?: Source | Promise<Source>,
  options?: { seed?: number | bigint },
): Promise<Model>;
