// Draws every element that charts.py and maps.py made.
const PRINT_WIDTH_PX = 660; // Fits A4 and US Letter.
const TILE_PX = 256;
const DEEPEST_ZOOM = 18;
const METRES_PER_DEGREE = 111195;
const isTouch = matchMedia("(pointer: coarse)").matches;

function draw(element) {
  if (element.data) return;
  const { data, layout } = JSON.parse(element.dataset.figure);
  const axis = { gridcolor: "#e8ebef", zeroline: false, automargin: true };
  const template = {
    layout: {
      font: { family: "system-ui, sans-serif", size: 12, color: "#39424e" },
      margin: { l: 8, r: 8, t: 8, b: 8 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      xaxis: axis,
      yaxis: axis,
    },
  };
  // On a phone, a drag over a chart must scroll the page.
  const touch = isTouch ? { dragmode: false } : {};
  // Clock times are wide, and a phone has room for few.
  if (layout.xaxis?.type === "date") layout.xaxis.nticks ??= Math.round(element.clientWidth / 100) + 1;
  Plotly.newPlot(element, data, { template, ...layout, ...touch }, {
    responsive: true,
    displayModeBar: false,
    showTips: false,
  });
  element.on("plotly_click", ({ points }) => follow(points));
  const frame = element.closest(".map");
  if (frame) equipMap(frame, element);
}

// In a trace whose `meta` is "links", each point's `customdata` is an address.
function follow(points) {
  const point = points.find(({ data }) => data.meta === "links");
  if (!point?.customdata) return;
  location.assign(point.customdata);
}

// A map's x is the longitude, and its y is Web Mercator's, in the same degrees.
function equipMap(frame, plot) {
  const view = () => {
    const [west, east] = plot.layout.xaxis.range;
    const [south, north] = plot.layout.yaxis.range;
    return { west, east, south, north, pxPerDegree: plot.clientWidth / (east - west) };
  };
  const setView = ({ west, east, south, north }) =>
    Plotly.relayout(plot, { "xaxis.range": [west, east], "yaxis.range": [south, north] });
  const home = view();
  const zoom = (factor) => {
    const { west, east, south, north } = view();
    const [dx, dy] = [east - west, north - south].map((span) => (span * (factor - 1)) / 2);
    const isPastLimit = factor > 1 ? north - south > 200 : east - west < 0.001;
    if (isPastLimit) return;
    setView({ west: west - dx, east: east + dx, south: south - dy, north: north + dy });
  };
  const actions = { in: () => zoom(1 / 2), out: () => zoom(2), home: () => setView(home) };
  for (const button of frame.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      actions[button.value]();
      // Whoever zooms in means to move about, rather than scroll past.
      if (isTouch) Plotly.relayout(plot, { dragmode: button.value === "home" ? false : "pan" });
    });
  }
  const placeImages = (now) => frame.querySelectorAll("img").forEach((img) => placeImage(img, now));
  let shown;
  const refresh = () => {
    const now = view();
    const edges = [now.west, now.south, now.east, now.north].map((deg) => deg.toFixed(6)).join();
    if (edges !== shown) {
      shown = edges;
      for (const input of document.querySelectorAll("[data-map-view]")) input.value = edges;
      if (frame.dataset.tiles) loadTiles(frame, now);
      if (frame.dataset.roads) {
        const roads = image(`${frame.dataset.roads}?view=${edges}`, now);
        // The last picture stays until this one is there.
        roads.addEventListener("load", () => {
          if (edges !== shown) return;
          frame.querySelector(".roads").replaceChildren(roads);
          placeImage(roads, view());
        });
      }
    }
    showScale(frame.querySelector(".scale"), now);
    placeImages(now);
  };
  plot.on("plotly_afterplot", refresh);
  plot.on("plotly_relayouting", (drag) =>
    placeImages({ ...view(), west: drag["xaxis.range[0]"], north: drag["yaxis.range[1]"] }),
  );
  refresh();
}

function image(src, edges) {
  // Public tile servers refuse a request with no referrer. This one names no page.
  return Object.assign(new Image(), { alt: "", referrerPolicy: "strict-origin", edges, src });
}

function placeImage({ style, edges }, { west, north, pxPerDegree }) {
  style.left = `${(edges.west - west) * pxPerDegree}px`;
  style.top = `${(north - edges.north) * pxPerDegree}px`;
  style.width = `${(edges.east - edges.west) * pxPerDegree + 0.5}px`;
  style.height = `${(edges.north - edges.south) * pxPerDegree + 0.5}px`;
}

function showScale(bar, { south, north, pxPerDegree }) {
  const metresPerPx = METRES_PER_DEGREE / Math.cosh(((south + north) * Math.PI) / 360) / pxPerDegree;
  const most = 120 * metresPerPx;
  const power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((step) => step * power <= most);
  bar.style.width = `${metres / metresPerPx}px`;
  bar.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
}

function loadTiles(frame, { west, east, south, north, pxPerDegree }) {
  const ideal = Math.round(Math.log2((360 * pxPerDegree) / TILE_PX));
  const z = Math.min(Math.max(ideal, 0), DEEPEST_ZOOM);
  const [count, degrees] = [2 ** z, 360 / 2 ** z];
  const tiles = [];
  const firstRow = Math.max(0, Math.floor((180 - north) / degrees));
  for (let y = firstRow; y < count && 180 - y * degrees > south; y++) {
    for (let x = Math.floor((west + 180) / degrees); x * degrees - 180 < east; x++) {
      const values = { z, y, x: ((x % count) + count) % count };
      const src = frame.dataset.tiles.replace(/\{([xyz])\}/g, (_, name) => values[name]);
      const [left, top] = [x * degrees - 180, 180 - y * degrees];
      tiles.push(image(src, { west: left, east: left + degrees, south: top - degrees, north: top }));
    }
  }
  frame.querySelector(".tiles").replaceChildren(...tiles);
}

function unfoldTarget() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.tagName === "DETAILS") target.open = true;
}

// A browser lays a page out for paper without telling Plotly.
function setWidths(widthPx) {
  for (const element of document.querySelectorAll(".chart:not(details:not([open]) *)")) {
    draw(element);
    const share = element.closest("[data-print-share]")?.dataset.printShare ?? 1;
    (element.closest(".map") ?? element).style.width = widthPx ? `${share * widthPx}px` : "";
    Plotly.relayout(element, { autosize: true });
  }
}

const watcher = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && draw(entry.target)),
  { rootMargin: "300px" },
);
for (const element of document.querySelectorAll(".chart")) {
  if ("onSight" in element.dataset) watcher.observe(element);
  else draw(element);
}
addEventListener("beforeprint", () => setWidths(PRINT_WIDTH_PX));
addEventListener("afterprint", () => setWidths(null));
addEventListener("hashchange", unfoldTarget);
unfoldTarget();
