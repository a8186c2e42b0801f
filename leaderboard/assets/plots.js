// Draws each `.plot` from the figure in its attribute, in the colours of the theme.
let plotlyLoaded;
const drawnIn = new Map(); // each plot, and the text colour that it was drawn in

function loadPlotly() {
  return (plotlyLoaded ??= new Promise((resolve) => {
    const onerror = () => resolve((plotlyLoaded = undefined));
    const script = { src: "board/plotly.js", onload: resolve, onerror };
    document.head.append(Object.assign(document.createElement("script"), script));
  }));
}

async function drawPlots(root, follow) {
  for (const plot of drawnIn.keys()) {
    if (plot.isConnected) continue;
    window.Plotly.purge(plot);
    drawnIn.delete(plot);
  }
  if (!root.querySelector(".plot") || !(await loadPlotly())) return;
  const { color, fontFamily } = getComputedStyle(root);
  for (const plot of root.querySelectorAll(".plot")) {
    if (drawnIn.get(plot) === color) continue;
    drawnIn.set(plot, color);
    const { data, layout } = JSON.parse(plot.dataset.figure);
    const clear = "rgba(0,0,0,0)";
    Object.assign(layout, { paper_bgcolor: clear, plot_bgcolor: clear, font: { color, family: fontFamily, size: 12 } });
    layout.xaxis.gridcolor = layout.yaxis.gridcolor = "rgba(128,128,128,0.2)";
    window.Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true, showTips: false });
    plot.on("plotly_click", ({ points }) => points[0].customdata && follow(points[0].customdata));
    plot.on("plotly_hover", ({ points }) => plot.classList.toggle("on-point", Boolean(points[0].customdata)));
    plot.on("plotly_unhover", () => plot.classList.remove("on-point"));
  }
}
