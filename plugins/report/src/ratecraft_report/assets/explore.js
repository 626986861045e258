// Makes the figures and tables on a page interactive. A notebook may hold this script many times.
globalThis.ratecraftExplores ??= (() => {
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const on = (type, selector, handle) =>
    document.addEventListener(type, (event) => {
      const target = event.target.closest?.(`.rc ${selector}`);
      if (target) handle(target, event);
    });
  const floating = (className) => Object.assign(document.createElement("div"), { className });
  const svgElement = (name, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", name);
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    return element;
  };

  // A plot is an inner <svg>. Its box stays in place, and its view box is the part that is shown.
  const plots = new WeakMap();
  function plotOf(panel) {
    const element = panel.querySelector(".plot");
    if (!element || plots.has(element)) return plots.get(element);
    const [left, top, width, height] = ["x", "y", "width", "height"].map(
      (key) => +element.getAttribute(key),
    );
    const { x, y, cells } = JSON.parse(element.dataset.plot);
    const ticks = panel.querySelector(".ticks");
    const axes = [
      { ...x, start: left, length: width },
      { ...y, start: top + height, length: -height },
    ];
    plots.set(element, {
      element,
      left,
      top,
      width,
      height,
      axes,
      cells,
      ticks,
      usualTicks: [...ticks.children],
    });
    return plots.get(element);
  }
  const stretchedAt = (axis, pixel) =>
    axis.low + ((pixel - axis.start) / axis.length) * (axis.high - axis.low);
  const pixelOf = (axis, value) =>
    axis.start +
    (((axis.is_log ? Math.log10(value) : value) - axis.low) / (axis.high - axis.low)) * axis.length;

  /** Only the digits that the drawing holds. */
  function valueAt(axis, pixel) {
    const value = stretchedAt(axis, pixel);
    if (axis.names.length) return axis.names[Math.round(value)] ?? "";
    if (axis.is_log) return +(10 ** value).toPrecision(3);
    const unit = 10 ** Math.ceil(Math.log10((axis.high - axis.low) * 1e-4));
    return +(Math.round(value / unit) * unit).toPrecision(12);
  }

  /** The pointer's place in the unzoomed drawing, and a screen pixel's size there. */
  function locate(panel, plot, event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(
      panel.getScreenCTM().inverse(),
    );
    const view = plot.element.viewBox.baseVal;
    const [across, down] = [(point.x - plot.left) / plot.width, (point.y - plot.top) / plot.height];
    const clamp = (share) => Math.min(Math.max(share, 0), 1);
    return {
      x: view.x + clamp(across) * view.width,
      y: view.y + clamp(down) * view.height,
      grain: [view.width / plot.width, view.height / plot.height],
      isInside: clamp(across) === across && clamp(down) === down,
    };
  }

  const vertices = new WeakMap();
  function nearest(plot, at) {
    let best = { distance: 20 };
    for (const path of all(plot.element, ":scope > g:not(.off) > path")) {
      if (!vertices.has(path))
        vertices.set(
          path,
          (path.getAttribute("d").match(/[\d.-]+ [\d.-]+/g) ?? []).map((pair) =>
            pair.split(" ").map(Number),
          ),
        );
      const bonus = path.hasAttribute("stroke-linecap") ? 4 : 0; // a measured point before a line
      for (const [x, y] of vertices.get(path)) {
        const distance = Math.hypot((x - at.x) / at.grain[0], (y - at.y) / at.grain[1]) - bonus;
        if (distance < best.distance)
          best = { distance, x, y, label: path.parentNode.dataset.label };
      }
    }
    return "x" in best ? best : null;
  }

  function describe(plot, at) {
    const place = ({ x, y }) => `${valueAt(plot.axes[0], x)}, ${valueAt(plot.axes[1], y)}`;
    const point = nearest(plot, at);
    if (point) return `${point.label}\n${place(point)}`.trim();
    const pick = (list, share) => list?.[Math.floor(share * list.length)];
    const cell = pick(
      pick(plot.cells, (at.y - plot.top) / plot.height)?.split(" "),
      (at.x - plot.left) / plot.width,
    );
    return cell && `${place(at)}\n${cell}`;
  }

  function ticksBetween(axis, pixels) {
    const [low, high] = pixels.map((pixel) => stretchedAt(axis, pixel)).sort((a, b) => a - b);
    const multiples = (from, to, most, least = 0) => {
      const wanted = Math.max((to - from) / most, least);
      const step = [1, 2, 5, 10]
        .map((n) => n * 10 ** Math.floor(Math.log10(wanted)))
        .find((one) => one >= wanted);
      const first = Math.ceil(from / step);
      return Array.from(
        { length: Math.floor(to / step) - first + 1 },
        (_, i) => +((first + i) * step).toPrecision(12),
      );
    };
    if (axis.names.length)
      return multiples(low, high, axis.length < 0 ? -axis.length / 14 : 4, 1).map((i) => [
        i,
        axis.names[i] ?? "",
      ]);
    const values = !axis.is_log
      ? multiples(low, high, 5)
      : high - low > 2
        ? multiples(low, high, 5, 1).map((power) => +`1e${power}`)
        : multiples(10 ** low, 10 ** high, 4);
    return values.map((value) => [
      value,
      value && Math.abs(Math.log10(Math.abs(value)) - 1) > 4 ? value.toExponential() : value,
    ]);
  }

  function zoom(plot, x, y, width, height) {
    plot.element.setAttribute("viewBox", [x, y, width, height].join(" "));
    const bottom = plot.top + plot.height;
    const tick = (line, text, place) => [
      svgElement("path", { d: line, stroke: "#e8ebef" }),
      Object.assign(
        svgElement("text", { ...place, dy: ".35em", "font-size": 10, fill: "#1f2933" }),
        { textContent: text },
      ),
    ];
    plot.ticks.replaceChildren(
      ...ticksBetween(plot.axes[0], [x, x + width]).flatMap(([value, text]) => {
        const at = plot.left + ((pixelOf(plot.axes[0], value) - x) / width) * plot.width;
        return tick(`M${at} ${plot.top}V${bottom}`, text, {
          x: at,
          y: bottom + 12,
          "text-anchor": "middle",
        });
      }),
      ...ticksBetween(plot.axes[1], [y, y + height]).flatMap(([value, text]) => {
        const at = plot.top + ((pixelOf(plot.axes[1], value) - y) / height) * plot.height;
        return tick(`M${plot.left} ${at}h${plot.width}`, text, {
          x: plot.left - 5,
          y: at,
          "text-anchor": "end",
        });
      }),
    );
  }

  const tip = floating("rc-tip");
  on("pointerout", ".panel", () => tip.remove());
  on("pointermove", ".panel", (panel, event) => {
    const plot = plotOf(panel);
    const at = plot && locate(panel, plot, event);
    tip.textContent = (at?.isInside && !event.buttons && describe(plot, at)) || "";
    Object.assign(tip.style, { left: `${event.clientX + 12}px`, top: `${event.clientY + 14}px` });
    if (tip.textContent) document.body.append(tip);
    else tip.remove();
  });

  on("mousedown", ".panel", (panel, press) => {
    const plot = plotOf(panel);
    const from = plot && locate(panel, plot, press);
    if (press.button || !from?.isInside) return;
    const band = floating("rc-band");
    const span = (a, b) => [Math.min(a, b), Math.abs(a - b)];
    const stretch = (event) => {
      const [[left, width], [top, height]] = [
        span(press.clientX, event.clientX),
        span(press.clientY, event.clientY),
      ];
      band.style.cssText = `left:${left}px;top:${top}px;width:${width}px;height:${height}px`;
      document.body.append(band);
    };
    const release = (event) => {
      removeEventListener("mousemove", stretch);
      band.remove();
      const to = locate(panel, plot, event);
      const [[x, width], [y, height]] = [span(from.x, to.x), span(from.y, to.y)];
      // The drawing holds hundredths of a pixel, which sets the deepest zoom.
      if (width > 5 * to.grain[0] && height > 5 * to.grain[1])
        zoom(plot, x, y, Math.max(width, 2), Math.max(height, 2));
    };
    addEventListener("mousemove", stretch);
    addEventListener("mouseup", release, { once: true });
  });

  on("dblclick", ".panel", (panel) => {
    const plot = plotOf(panel);
    plot?.element.setAttribute("viewBox", [plot.left, plot.top, plot.width, plot.height].join(" "));
    plot?.ticks.replaceChildren(...plot.usualTicks);
  });

  on("click", ".legend > g", (entry) => {
    const isOff = !entry.classList.contains("off");
    for (const group of all(entry.closest("figure"), "g[data-label]"))
      if (group.dataset.label === entry.dataset.label) group.classList.toggle("off", isOff);
  });

  on("input", "input[type=search]", (input) => {
    const figure = input.closest("figure");
    const matches = (text) => text.toLowerCase().includes(input.value.trim().toLowerCase());
    for (const row of all(figure, "tbody tr"))
      row.hidden = ![...row.cells].some((cell) => matches(cell.textContent));
    for (const panel of all(figure, ".panel")) {
      const groups = all(panel, "g[data-label]:not([data-label=''])");
      const isWhole = matches(panel.getAttribute("aria-label"));
      for (const group of groups)
        group.classList.toggle("off", !isWhole && !matches(group.dataset.label));
      panel.classList.toggle(
        "absent",
        !isWhole && groups.every((group) => group.classList.contains("off")),
      );
    }
  });

  on("click", "th", (header) => {
    const body = header.closest("table").tBodies[0];
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    for (const cell of header.parentNode.cells) cell.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    const text = (row) => row.cells[header.cellIndex].textContent;
    const number = (row) => parseFloat(text(row).replace("inf", "Infinity"));
    const order = (a, b) =>
      number(a) - number(b) || text(a).localeCompare(text(b), "en", { numeric: true });
    body.append(...[...body.rows].sort((a, b) => sign * order(a, b)));
  });

  /** The panels as they are shown, in one picture. */
  function composed(figure) {
    const panels = all(figure, ".panel:not(.absent)");
    const columns = +figure.dataset.columns || Math.ceil(Math.sqrt(panels.length));
    const [width, height] = ["width", "height"].map((key) =>
      Math.max(1, ...panels.map((panel) => +panel.getAttribute(key))),
    );
    const size = { width: width * columns, height: height * Math.ceil(panels.length / columns) };
    const picture = svgElement("svg", size);
    picture.append(svgElement("rect", { ...size, fill: "#fff" }));
    panels.forEach((panel, index) => {
      const copy = picture.appendChild(panel.cloneNode(true));
      copy.setAttribute("x", (index % columns) * width);
      copy.setAttribute("y", Math.floor(index / columns) * height);
    });
    for (const part of all(picture, ".off")) part.remove();
    for (const path of all(picture, ".plot path"))
      path.setAttribute("vector-effect", "non-scaling-stroke");
    return {
      ...size,
      blob: new Blob([new XMLSerializer().serializeToString(picture)], { type: "image/svg+xml" }),
    };
  }

  async function rasterised({ width, height, blob }) {
    const image = Object.assign(new Image(), { src: URL.createObjectURL(blob) });
    await image.decode();
    const scale = Math.min(3, 8000 / Math.max(width, height));
    const canvas = Object.assign(document.createElement("canvas"), {
      width: scale * width,
      height: scale * height,
    });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }

  on("click", "button[data-save]", async (button) => {
    const [picture, download] = [composed(button.closest("figure")), button.dataset.save];
    const href = URL.createObjectURL(
      download.endsWith(".svg") ? picture.blob : await rasterised(picture),
    );
    Object.assign(document.createElement("a"), { href, download }).click();
  });

  return true;
})();
