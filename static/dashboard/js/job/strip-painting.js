// Paints a strip. Each state has a height of its own as well as a colour, and a sign where it fits.

// Where frames share a column of pixels, the latest in this list shows.
export const STATES = ["succeeded", "depend", "waiting", "eaten", "running", "dead"];
const LOOKS = {
  succeeded: { colour: "--good", top: 8, bottom: 22, sign: "✓" },
  depend: { colour: "--held", top: 14, bottom: 16 },
  waiting: { colour: "--edge", top: 16, bottom: 22 },
  eaten: { colour: "--warn", top: 8, bottom: 14 },
  running: { colour: "--accent", top: 4, bottom: 22, sign: "▸" },
  dead: { colour: "--bad", top: 0, bottom: 24, sign: "✕" },
};
const RULER = 16;
const NARROWEST = 2;

export function paint(element, canvas, cells, withRuler) {
  const { width, height } = element.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const colours = resolveColours(canvas);
  pen.font = `10px ${getComputedStyle(element).fontFamily}`;
  if (withRuler) {
    pen.fillStyle = colours["--muted"];
    paintRuler(pen, cells.numbers, width);
    pen.translate(0, RULER);
  }

  const count = cells.numbers.length;
  const columns = Math.min(count, Math.floor(width / NARROWEST));
  const pitch = width / columns;
  pen.textAlign = "center";
  for (let column = 0; column < columns; column++) {
    const [from, to] = [column, column + 1].map((edge) => Math.floor((edge * count) / columns));
    const most = (values) => values.subarray(from, to).reduce((a, b) => Math.max(a, b));
    const x = Math.round(column * pitch);
    const full = Math.round((column + 1) * pitch) - x;
    const box = (colour, top, bottom, across = full) => {
      pen.fillStyle = colours[colour];
      pen.fillRect(x, top, across, bottom - top);
    };
    const write = (colour, text, y) => {
      pen.fillStyle = colours[colour];
      pen.fillText(text, x + full / 2, y);
    };
    if (most(cells.selected)) {
      box("--chosen", 0, 28);
      box("--text", 25, 28);
    }
    const look = LOOKS[STATES[most(cells.states)]];
    box(look.colour, look.top, look.bottom, pitch >= 5 ? full - 1 : full);
    if (look.sign && pitch >= 11) write("--panel", look.sign, 18);
    if (most(cells.flawed)) write("--text", "▼", 7);
    else if (most(cells.overlapped)) write("--text", "◆", 7);
  }
}

/** Labels round frame numbers, far enough apart to be read. */
function paintRuler(pen, numbers, width) {
  const perLabel = (((numbers.at(-1) - numbers[0] + 1) * 60) / width) || 1;
  const power = 10 ** Math.floor(Math.log10(Math.max(1, perLabel)));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => each >= perLabel);
  let free = 0;
  numbers.forEach((number, index) => {
    if (index && Math.floor(number / step) === Math.floor(numbers[index - 1] / step)) return;
    const x = Math.round((index * width) / numbers.length);
    if (x < free) return;
    const end = x + 4 + pen.measureText(number).width;
    if (end > width) return;
    pen.fillRect(x, 3, 1, RULER - 3);
    pen.fillText(number, x + 4, 11);
    free = end + 6;
  });
}

/** A canvas cannot read `light-dark()`, so the browser is asked what each token comes to. */
function resolveColours(probe) {
  const names = ["--muted", "--text", "--panel", "--chosen", ...Object.values(LOOKS).map((look) => look.colour)];
  return Object.fromEntries(
    names.map((name) => {
      probe.style.color = `var(${name})`;
      return [name, getComputedStyle(probe).color];
    }),
  );
}
