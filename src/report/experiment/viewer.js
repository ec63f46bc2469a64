// The image viewer of each race: three panes that share one zoom. viewer.rs says how pictures are packed.
const toLinear = (code) => (code <= 0.04045 ? code / 12.92 : ((code + 0.055) / 1.055) ** 2.4);
const toCode = (value) => (value <= 0.0031308 ? 12.92 * value : 1.055 * value ** (1 / 2.4) - 0.055);
const LINEAR = Float32Array.from({ length: 256 }, (_, code) => toLinear(code / 255));
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const short = (value) => String(Number(value.toPrecision(3)));
const press = (buttons, chosen) => buttons.forEach((button, index) => (button.ariaPressed = index === chosen));

const decoded = new Map();
function bytesOf(url) {
  if (!decoded.has(url)) {
    const read = (image) => {
      const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
      context.drawImage(image, 0, 0);
      return context.getImageData(0, 0, image.width, image.height).data;
    };
    const load = (resolve) => Object.assign(new Image(), { onload: (event) => resolve(event.target), src: url });
    decoded.set(url, new Promise(load).then(read));
  }
  return decoded.get(url);
}

// A canvas whose pixel at each index has the colour `color(index)`.
function paint(width, height, color) {
  const pixels = new ImageData(width, height);
  pixels.data.fill(255);
  for (let index = 0; index < width * height; index++) pixels.data.set(color(index), 4 * index);
  const canvas = new OffscreenCanvas(width, height);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas;
}

class Viewer {
  constructor(section) {
    this.element = section.querySelector(".viewer");
    this.find = (selector) => this.element.querySelector(selector);
    this.data = JSON.parse(this.find("script").textContent);
    this.panes = [...this.element.querySelectorAll(".pane")];
    this.buttons = [...this.element.querySelectorAll(".tabs button")];
    [this.exposure, this.map, this.layer] = ["input", ".map", ".layer"].map(this.find);
    Object.assign(this, { entry: this.data.first, flipped: false, region: 0, zoom: 1, left: 0, top: 0 });

    this.buttons.forEach((button, index) => button.addEventListener("click", () => this.show(index)));
    for (const control of [this.exposure, this.map, this.layer]) control.addEventListener("input", () => this.show());
    this.panes.forEach((pane) => this.listen(pane));
    new ResizeObserver(() => this.draw()).observe(this.element);

    const [tabs, parts] = [".regions button", ".part"].map((selector) => [...section.querySelectorAll(selector)]);
    const choose = (region) => {
      press(tabs, (this.region = region));
      parts.forEach((part) => (part.hidden = Number(part.dataset.region) !== region));
      this.draw();
    };
    tabs.forEach((tab, index) => tab.addEventListener("click", () => choose(index)));
    choose(0);
    this.show();
  }

  listen(pane) {
    const share = (event) => [event.offsetX / pane.clientWidth, event.offsetY / pane.clientHeight];
    // The wheel scrolls the page until a click has chosen the viewer.
    const wheel = (event) => {
      if (!event.ctrlKey && !this.element.contains(document.activeElement)) return;
      event.preventDefault();
      this.zoomBy(2 ** (-Math.sign(event.deltaY) / 2), ...share(event));
    };
    pane.addEventListener("wheel", wheel, { passive: false });
    pane.addEventListener("dblclick", (event) => this.zoomBy(this.zoom > 1 ? 0 : 4, ...share(event)));
    pane.addEventListener("pointerdown", (event) => pane.setPointerCapture(event.pointerId));
    pane.addEventListener("pointermove", (event) => {
      if (event.buttons) {
        this.left -= event.movementX / pane.clientWidth / this.zoom;
        this.top -= event.movementY / pane.clientHeight / this.zoom;
        this.draw();
      }
      this.point(...share(event));
    });
  }

  // Whether the key means anything here.
  key(key) {
    const [count, list] = [this.buttons.length, { m: this.map, l: this.layer }[key]];
    const step = (control, property, value) => ((control[property] = value), this.show());
    if (key === "ArrowRight" || key === "ArrowLeft") this.show((this.entry + (key === "ArrowLeft" ? count - 1 : 1)) % count);
    else if (/^[1-9]$/.test(key) && key <= count) this.show(key - 1);
    else if (key === "r") this.show(this.entry, !this.flipped);
    else if (list) step(list, "selectedIndex", (list.selectedIndex + 1) % list.length);
    else if (key === "e" || key === "E") step(this.exposure, "value", this.exposure.valueAsNumber + (key === "e" ? 0.5 : -0.5));
    else if ("+=-0".includes(key)) this.zoomBy({ "-": 0.5, 0: 0 }[key] ?? 2, 0.5, 0.5);
    else return false;
    return true;
  }

  zoomBy(factor, x, y) {
    const zoom = clamp(this.zoom * factor, 1, 64);
    this.left += x / this.zoom - x / zoom;
    this.top += y / this.zoom - y / zoom;
    this.zoom = zoom;
    this.draw();
  }

  async show(entry = this.entry, flipped = entry === this.entry && this.flipped) {
    Object.assign(this, { entry, flipped });
    const { width, height, images, layers, maps } = this.data;
    const { images: levels, palette, scale } = maps[this.map.selectedIndex];
    const shown = flipped ? images.at(-1) : [{ images }, ...layers][this.layer.selectedIndex].images[entry];
    const turn = (this.turn = Symbol());
    const [image, map, truth] = await Promise.all([shown, levels[entry], images.at(-1)].map((url) => (url ? bytesOf(url) : new Uint8Array(8 * width * height))));
    if (turn !== this.turn) return;

    const stops = this.exposure.valueAsNumber;
    const radiance = (bytes, index) =>
      [0, 1, 2].map((channel) => LINEAR[bytes[4 * index + channel]] * 2 ** (bytes[4 * (index + width * height)] - 128));
    const exposed = (bytes) => (index) => radiance(bytes, index).map((value) => 255 * toCode(value * 2 ** stops));
    const between = (share) =>
      scale.logarithmic ? scale.low * (scale.high / scale.low) ** share : scale.low + (scale.high - scale.low) * share;
    this.pictures = [exposed(image), (index) => palette[map[4 * index]], exposed(truth)].map((color) => paint(width, height, color));
    this.readings = (index) => [radiance(image, index), [between(map[4 * index] / 255)], radiance(truth, index)];

    press(this.buttons, entry);
    this.find(".name").textContent = flipped ? "reference" : this.buttons[entry].textContent;
    this.find(".stops").textContent = (stops > 0 ? "+" : "") + stops.toFixed(1);
    this.find(".low").textContent = short(scale.low);
    this.find(".high").textContent = short(scale.high) + (scale.logarithmic ? " (log)" : "");
    this.find(".scale").getContext("2d").drawImage(paint(256, 1, (level) => palette[level]), 0, 0);
    this.draw();
  }

  point(x, y) {
    const { width, height } = this.data;
    const [column, row] = [[this.left, x, width], [this.top, y, height]].map(([start, share, size]) =>
      clamp(Math.floor((start + share / this.zoom) * size), 0, size - 1));
    const outputs = this.element.querySelectorAll("output");
    this.readings?.(row * width + column).forEach((values, pane) => (outputs[pane].value = values.map(short).join("  ")));
    this.find(".place").textContent = `pixel ${column}, ${row}`;
  }

  draw() {
    const { width, height, regions } = this.data;
    [this.left, this.top] = [this.left, this.top].map((start) => clamp(start, 0, 1 - 1 / this.zoom));
    this.pictures?.forEach((picture, index) => {
      const pane = this.panes[index];
      pane.width = Math.max(1, Math.round(pane.clientWidth * devicePixelRatio));
      pane.height = Math.max(1, Math.round((pane.width * height) / width));
      const scale = (this.zoom * pane.width) / width;
      const context = pane.getContext("2d");
      context.setTransform(scale, 0, 0, scale, -this.left * width * scale, -this.top * height * scale);
      context.imageSmoothingEnabled = scale < 1;
      context.drawImage(picture, 0, 0);
      const region = regions[this.region];
      Object.assign(context, { strokeStyle: "#e69f00", lineWidth: (2 * devicePixelRatio) / scale });
      if (this.region > 0) context.strokeRect(region.x, region.y, region.width, region.height);
    });
  }
}

const viewers = [...document.querySelectorAll("section.race")].map((section) => new Viewer(section));

// Keys go to the viewer nearest the middle of the window.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("input, select") && event.key.startsWith("Arrow")) return;
  const distance = ({ element }) => {
    const { top, bottom } = element.getBoundingClientRect();
    return Math.abs(top + bottom - innerHeight);
  };
  const nearest = viewers.reduce((best, viewer) => (distance(viewer) < distance(best) ? viewer : best));
  if (nearest.key(event.key)) event.preventDefault();
});
