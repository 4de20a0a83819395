// Draws every element that charts.py made.
for (const element of document.querySelectorAll(".chart")) {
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
  const touch = matchMedia("(pointer: coarse)").matches ? { dragmode: false } : {};
  Plotly.newPlot(element, data, { template, ...layout, ...touch }, {
    responsive: true,
    displayModeBar: false,
  });
}
