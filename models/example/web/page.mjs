// Recognises a drawn digit with the compiled model. `serve`, beside this file, builds digits.mjs.

import { load } from './digits.mjs';

// The training images are 32x32 bitmaps, with the ink of each 4x4 block added up.
const [SIDE, BLOCK, PEN] = [8, 4, 5];

const [pad, digit, bars, status, clear] = ['pad', 'digit', 'bars', 'status', 'clear'].map((id) =>
  document.getElementById(id),
);
const meters = Array.from({ length: 10 }, (_, number) => {
  const label = bars.appendChild(document.createElement('label'));
  label.append(number);
  return label.appendChild(document.createElement('meter'));
});
const model = await load().catch((error) => {
  status.textContent = `The model did not load: ${error.message}`;
  throw error;
});
status.textContent = 'The model runs in this page, and nothing leaves it.';

let strokes = [];

function paint(canvas, lineWidth, place) {
  const pen = canvas.getContext('2d');
  pen.reset();
  Object.assign(pen, { lineWidth, lineCap: 'round', lineJoin: 'round' });
  for (const stroke of strokes) {
    pen.moveTo(...place(stroke[0]));
    for (const point of stroke) pen.lineTo(...place(point));
  }
  pen.stroke();
  return pen;
}

/** The drawing as the model saw digits in training: centred, as tall as the image, and narrower. */
function toImage() {
  const size = SIDE * BLOCK;
  const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
    const places = strokes.flat().map((point) => point[axis]);
    return [Math.min(...places), Math.max(...places)];
  });
  const tall = (size - PEN) / Math.max(bottom - top, right - left, 1);
  const wide = Math.min(tall, (0.7 * size - PEN) / Math.max(right - left, 1));
  const pen = paint(new OffscreenCanvas(size, size), PEN, ([x, y]) => [
    size / 2 + (x - (left + right) / 2) * wide,
    size / 2 + (y - (top + bottom) / 2) * tall,
  ]);
  const { data } = pen.getImageData(0, 0, size, size);
  const image = new Float32Array(SIDE * SIDE);
  for (let y = 0; y < size; ++y)
    for (let x = 0; x < size; ++x)
      image[Math.floor(y / BLOCK) * SIDE + Math.floor(x / BLOCK)] +=
        data[4 * (y * size + x) + 3] / 255 / BLOCK ** 2;
  return image;
}

async function update() {
  paint(pad, 18, (point) => point);
  let chances = new Float32Array(meters.length);
  if (strokes.length > 0) {
    const outputs = await model.run({ image: { data: toImage(), dims: [1, 1, SIDE, SIDE] } });
    chances = outputs.probabilities.data;
  }
  meters.forEach((meter, number) => (meter.value = chances[number]));
  digit.value = strokes.length > 0 ? chances.indexOf(Math.max(...chances)) : '';
}

pad.onpointerdown = (event) => {
  pad.setPointerCapture(event.pointerId);
  strokes.push([[event.offsetX, event.offsetY]]);
  update();
};
pad.onpointermove = (event) => {
  if (!pad.hasPointerCapture(event.pointerId)) return;
  strokes.at(-1).push([event.offsetX, event.offsetY]);
  update();
};
clear.onclick = () => {
  strokes = [];
  update();
};
