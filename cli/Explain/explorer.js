// Draws the data that Explorer.cpp gathers. All state is in the address, so that Back works and a
// view can be linked to. Text from the model enters the page only as text nodes.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const SVG = "http://www.w3.org/2000/svg";
const LINE_LIMIT = 1500;
let state = {};

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) element.append(child);
  return element;
}
const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS(SVG, tag), attributes, children);
const hint = (text) => html("p", { class: "hint" }, text);
const chosenIf = (condition, others) => (condition ? `${others ?? ""} chosen`.trim() : others);
const shorten = (text, length) => (text.length > length ? `…${text.slice(1 - length)}` : text);

const address = (changes) => `#${new URLSearchParams({ ...state, all: "", ...changes })}`;
const nodeAddress = (index) => address({ view: "node", node: index });
const hasChosenNode = (group) => data.groups[group].includes(state.node);
const namesIn = (group) => data.groups[group].map((index) => data.nodes[index].name);

function nodeLinks(indices) {
  return indices.map((index, position) => [
    position ? ", " : "",
    html("a", { href: nodeAddress(index) }, data.nodes[index].name),
  ]);
}

function tabs(names, key) {
  return names.map((name) =>
    html("a", { href: address({ [key]: name }), class: chosenIf(state[key] === name) }, name),
  );
}

// ---- A node ----

/** The node's own lines, then each function that they call, whole. Merged kernels are located at
 * the first node that needed them, so only a call shows that a later one uses them too. */
function linesOfNode(stage) {
  const shown = new Set();
  const isEntry = (name) => name === "main" || name.startsWith("tensorc_model_");
  const spans = Object.entries(stage.functions);
  const callees = new Map(spans.filter(([name]) => !isEntry(name)));
  const isMine = data.groups.map((group) => group.includes(state.node));
  for (const [, [first, last]] of spans.filter(([name]) => isEntry(name))) {
    for (let line = first + 1; line < last; line++) if (isMine[stage.groups[line]]) shown.add(line);
  }
  for (const line of shown) {
    for (const [, name] of stage.lines[line].matchAll(/@([\w$.]+)/g)) {
      const [first, last] = callees.get(name) ?? [0, -1];
      callees.delete(name);
      for (let inner = first; inner <= last; inner++) shown.add(inner);
    }
  }
  return [...shown];
}

function codeLine(text, isChosen) {
  const parts = text.match(/^(\s*(?:%[^=]*= )?)([a-z_][\w.]*)?(.*?)( {2}\/\/ \[.*)?$/s);
  const [, start, op = "", rest, note = ""] = parts;
  const indent = `--indent: ${text.length - text.trimStart().length + 4}ch`;
  const attributes = { class: chosenIf(isChosen), style: indent };
  return html("div", attributes, start, html("b", {}, op), rest, html("i", {}, note));
}

function listing(stage) {
  const lines = linesOfNode(stage);
  if (!lines.length) {
    return hint("No op stands for this node here: it was folded, or merged into a neighbour.");
  }
  const shown = state.all ? lines : lines.slice(0, LINE_LIMIT);
  const rows = shown.map((line, position) => [
    position && line !== shown[position - 1] + 1 ? html("div", { class: "gap" }, "    ⋮") : [],
    codeLine(stage.lines[line], hasChosenNode(stage.groups[line])),
  ]);
  const used = new Set(shown.flatMap((line) => stage.lines[line].match(/#[\w.]+/g) ?? []));
  const aliases = stage.lines.filter((line) => line[0] === "#" && used.has(line.split(" ")[0]));
  const more = html("a", { href: address({ all: 1 }) }, `Show all ${lines.length} lines`);
  return [
    html("pre", {}, rows, aliases.map((line) => html("div", { class: "gap" }, line))),
    shown.length < lines.length ? more : [],
  ];
}

function remarkList(remarks, showsNodes) {
  const item = (remark) =>
    html(
      "li",
      { class: remark.missed ? "missed" : undefined },
      remark.text,
      html("small", {}, ` ${remark.pass}`),
      showsNodes ? html("div", {}, nodeLinks(data.groups[remark.group])) : [],
    );
  return html("ul", {}, remarks.map(item));
}

function nodeView() {
  const node = data.nodes[state.node];
  if (!node) return hint("This model has no node that computes anything.");
  const stage = data.stages.find(({ name }) => name === state.stage) ?? data.stages[0];
  const kernelLine = (kernel) => {
    const others = data.groups[kernel.group].filter((index) => index !== state.node);
    const link = html("a", { href: address({ view: "kernels" }) }, kernel.name);
    return html("p", {}, "In kernel ", link, others.length ? [", with ", nodeLinks(others)] : []);
  };
  return [
    html("h2", {}, node.name, html("small", {}, ` ${node.kind}`)),
    data.kernels.filter(({ group }) => hasChosenNode(group)).map(kernelLine),
    remarkList(data.remarks.filter(({ group }) => hasChosenNode(group)), false),
    html("nav", {}, tabs(data.stages.map(({ name }) => name), "stage")),
    listing(stage),
    hint(["The whole module is in ", html("a", { href: stage.file }, stage.file)]),
  ];
}

// ---- The kernel graph ----

const BOX = { width: 224, height: 40, across: 240, down: 64 };

/** A repeat is folded only if that hides this many calls. */
const FEWEST_FOLDED = 8;

/** Where `names[begin..end)` says the same `length` names `count` times running. The repeat that
 * hides most is taken first, and then those on either side of it. */
function findRepeats(names, begin = 0, end = names.length) {
  let best = { length: 0, count: 0 };
  const hidden = ({ length, count }) => length * (count - 1);
  for (let length = 1; 2 * length <= end - begin; length++) {
    for (let start = begin, at = begin; at + length <= end; at++) {
      if (at + length < end && names[at] === names[at + length]) continue;
      const found = { start, length, count: 1 + Math.floor((at - start) / length) };
      if (hidden(found) > hidden(best)) best = found;
      start = at + 1;
    }
  }
  if (hidden(best) < FEWEST_FOLDED) return [];
  const after = best.start + best.length * best.count;
  return [...findRepeats(names, begin, best.start), best, ...findRepeats(names, after, end)];
}

/** Keeps one layer of each repeat: that of the chosen node, or else the first. The layers before it
 * become one vertex, and so do those after it, each with the ports that no other vertex uses. */
function foldRepeats(vertices) {
  const folds = new Map();
  const names = vertices.map(({ kind, name }, index) => (kind === "kernel" ? name : index));
  for (const { start, length, count } of findRepeats(names)) {
    const layers = vertices.slice(start, start + length * count);
    const kept = Math.floor(Math.max(0, layers.findIndex((v) => hasChosenNode(v.group))) / length);
    for (const [first, last] of [[0, kept], [kept + 1, count]]) {
      if (first === last) continue;
      const name = `${last - first} more like ${first ? "that above" : "that below"}`;
      // It leads to the layer that is next to the one kept.
      const { group } = layers[(first || last - 1) * length + Math.floor(length / 2)];
      const fold = { kind: "fold", name, group, shape: "", length, ports: 0, sources: [] };
      for (let at = first * length; at < last * length; at++) folds.set(start + at, fold);
    }
  }
  const readers = listReaders(vertices);
  vertices.forEach(({ kind, sources }, index) => {
    const neighbours = kind === "kernel" ? [] : [...sources, ...readers[index]];
    const [fold, ...others] = new Set(neighbours.map((neighbour) => folds.get(neighbour)));
    if (!fold || others.length) return;
    folds.set(index, fold);
    fold.ports++;
  });

  // A fold stands where its first call did, so sources still come before their readers.
  const shown = [];
  const places = new Map();
  const placeOf = (index) => places.get(folds.get(index) ?? index);
  vertices.forEach((vertex, index) => {
    const fold = folds.get(index);
    if (fold && vertex.kind !== "kernel") return;
    if (placeOf(index) === undefined) {
      places.set(fold ?? index, shown.push(fold ?? { ...vertex, sources: [] }) - 1);
    }
    const { sources } = shown[placeOf(index)];
    for (const source of vertex.sources.map(placeOf)) {
      if (source !== placeOf(index) && !sources.includes(source)) sources.push(source);
    }
  });
  return shown;
}

function listReaders(vertices) {
  const readers = vertices.map(() => []);
  vertices.forEach(({ sources }, index) => sources.forEach((s) => readers[s].push(index)));
  return readers;
}

/** Each vertex goes a row below its last source, and an input just above its first reader. An edge
 * that skips rows holds a lane of its own beside the boxes. */
function layOut(vertices) {
  const rows = [];
  for (const { sources } of vertices) rows.push(Math.max(-1, ...sources.map((s) => rows[s])) + 1);
  const readers = listReaders(vertices);
  for (let index = vertices.length - 1; index >= 0; index--) {
    if (readers[index].length) rows[index] = Math.min(...readers[index].map((r) => rows[r])) - 1;
  }
  const members = [];
  rows.forEach((row, index) => (members[row] ??= []).push(index));

  const places = [];
  const busyUntil = [];
  members.forEach((indices, row) => {
    const pull = (index) => Math.min(1e6, ...vertices[index].sources.map((s) => places[s].column));
    indices.sort((a, b) => pull(a) - pull(b));
    indices.forEach((index, column) => {
      const lastRow = Math.max(row, ...readers[index].map((r) => rows[r]));
      let lane = busyUntil.findIndex((until) => until <= row + 1);
      if (lane < 0) lane = busyUntil.length;
      if (lastRow > row + 1) busyUntil[lane] = lastRow;
      places[index] = { row, column, lane };
    });
  });
  const margin = 16 + 10 * busyUntil.length;
  return places.map(({ row, column, lane }) => ({
    row,
    x: margin + column * BOX.across,
    y: 8 + row * BOX.down,
    laneX: margin - 12 - 10 * lane,
  }));
}

function edge(from, to) {
  const [x1, y1] = [from.x + BOX.width / 2, from.y + BOX.height];
  const [x2, y2] = [to.x + BOX.width / 2, to.y];
  const half = (BOX.down - BOX.height) / 2;
  const direct = `M${x1} ${y1}C${x1} ${y1 + half} ${x2} ${y2 - half} ${x2} ${y2}`;
  const toLane = `M${from.x + 16} ${y1}v${half - 3}H${from.laneX}`;
  const round = `${toLane}V${y2 - half + 3}H${to.x + 16}V${y2}`;
  return svg("path", { d: to.row === from.row + 1 ? direct : round });
}

/** A shape that leads to the last of its nodes, and lists them all when pointed at. */
function figure(kind, group, title, ...parts) {
  const node = data.groups[group].at(-1);
  const view = kind === "fold" ? "kernels" : "node";
  const href = node === undefined ? undefined : address({ view, node });
  const tooltip = svg("title", {}, [title, ...namesIn(group)].join("\n"));
  return svg("a", { href, class: chosenIf(hasChosenNode(group), kind) }, tooltip, parts);
}

function kernelsView() {
  if (!data.kernels.length) return hint("Kernels are formed by the fuse stage, which has not run.");
  const folded = foldRepeats(data.kernels);
  const vertices = state.all ? data.kernels : folded;
  const places = layOut(vertices);
  const box = ({ kind, name, group, shape, length, ports }, index) => {
    const { x, y } = places[index];
    const members = kind === "fold" ? [] : data.groups[group];
    let detail = members.length ? shorten(namesIn(group).at(-1), 32) : kind;
    if (kind === "fold") detail = `${length} calls each${ports ? `; ${ports} ports in all` : ""}`;
    const count = members.length > 1 ? ` (${members.length} nodes)` : "";
    return figure(
      kind,
      group,
      `${name} ${shape}`,
      svg("rect", { x, y, width: BOX.width, height: BOX.height, rx: kind === "kernel" ? 4 : 14 }),
      svg("text", { x: x + 10, y: y + 16 }, shorten(name, 26), count),
      svg("text", { x: x + 10, y: y + 32, class: "hint" }, detail),
    );
  };
  const calls = data.kernels.filter(({ kind }) => kind === "kernel");
  const size = {
    width: places.reduce((most, { x }) => Math.max(most, x), 0) + BOX.across,
    height: places.reduce((most, { y }) => Math.max(most, y), 0) + BOX.down,
  };
  const edges = vertices.map(({ sources }, index) =>
    sources.map((source) => edge(places[source], places[index])),
  );
  const distinct = new Set(calls.map(({ name }) => name)).size;
  const toggle = state.all
    ? html("a", { href: address({}) }, "Fold repeated layers")
    : html("a", { href: address({ all: 1 }) }, "Show every layer");
  const hasFolds = folded.some(({ kind }) => kind === "fold");
  return [
    hint([`${calls.length} calls of ${distinct} distinct kernels. `, hasFolds ? toggle : []]),
    svg("svg", size, edges, vertices.map(box)),
  ];
}

// ---- The arena ----

function arenaView() {
  const arena = data.arena;
  if (!arena) return hint("The arena is planned by the bufferize stage, which has not run.");
  if (!arena.buffers.length) return hint("This model needs no arena.");
  const steps = Math.max(arena.steps, ...arena.buffers.map(({ last }) => last + 1));
  const [stepWidth, height] = [Math.max(6, Math.floor(880 / steps)), 520];
  const scale = height / Math.max(arena.bytes, 1);
  const block = ({ group, label, offset, bytes, first, last }) =>
    figure(
      "buffer",
      group,
      `${label}, at offset ${offset}`,
      svg("rect", {
        x: 1 + first * stepWidth,
        y: 1 + offset * scale,
        width: (last - first + 1) * stepWidth - 1,
        height: Math.max(bytes * scale, 1),
      }),
    );
  return [
    html("p", {}, `${arena.summary}.`),
    hint("Time runs to the right, and addresses downwards. Point at a buffer for its size."),
    svg(
      "svg",
      { width: steps * stepWidth + 2, height: height + 2 },
      svg("rect", { class: "frame", x: 1, y: 1, width: steps * stepWidth, height }),
      arena.buffers.map(block),
    ),
  ];
}

// ---- The page ----

function remarksView() {
  if (!data.remarks.length) return hint("No pass had anything to say.");
  return remarkList([...data.remarks].sort((a, b) => b.missed - a.missed), true);
}

const views = { node: nodeView, kernels: kernelsView, arena: arenaView, remarks: remarksView };
const nodeList = document.getElementById("nodes");

function render() {
  const given = new URLSearchParams(location.hash.slice(1));
  state = {
    view: Object.hasOwn(views, given.get("view")) ? given.get("view") : "node",
    node: Number(given.get("node")),
    stage: given.get("stage") ?? data.stages[0].name,
    all: given.get("all") ?? "",
  };
  document.getElementById("views").replaceChildren(...tabs(Object.keys(views), "view"));
  const view = document.getElementById("view");
  view.replaceChildren(html("div", {}, views[state.view]()));
  view.scrollTo(0, 0);
  view.querySelector("svg .chosen")?.scrollIntoView({ block: "center", inline: "center" });
  nodeList.querySelector(".chosen")?.classList.remove("chosen");
  nodeList.children[state.node]?.classList.add("chosen");
  nodeList.children[state.node]?.scrollIntoView({ block: "nearest" });
}

document.title = `${data.model} - tensorc`;
document.getElementById("title").textContent = data.model;
data.nodes.forEach(({ name, kind }, index) => {
  const operator = html("small", {}, ` ${kind.split(",")[0]}`);
  const link = html("a", { href: `#node=${index}` }, name, operator);
  link.addEventListener("click", (event) => {
    event.preventDefault(); // The view and the stage stay as they are.
    location.hash = address({ node: index, view: state.view === "remarks" ? "node" : state.view });
  });
  nodeList.append(link);
});
document.getElementById("filter").addEventListener("input", ({ target }) => {
  const wanted = target.value.toLowerCase();
  for (const link of nodeList.children) {
    link.hidden = !link.textContent.toLowerCase().includes(wanted);
  }
});
addEventListener("hashchange", render);
render();
