"use strict";

const PAPER_WIDTH = 680; // pixels: the text of an A4 or Letter page
const charts = [...document.querySelectorAll(".chart")];

// Always afresh: a chart that is only resized moves its legend too late for the printer.
function draw(chart, width) {
  const chosen = chart.parentElement.querySelector("select")?.selectedIndex;
  if (chart.layout?.width === width && chart.chosen === chosen) return;
  chart.chosen = chosen;
  let { data, layout, choices } = JSON.parse(chart.nextElementSibling.textContent);
  if (chosen !== undefined) {
    data = choices[chosen].data;
    layout = { ...layout, ...choices[chosen].layout };
  }
  return Plotly.newPlot(chart, data, { ...layout, width }, { displayModeBar: false, showTips: false });
}

function drawAll(width) {
  return Promise.all(charts.map((chart) => draw(chart, width ?? chart.clientWidth)));
}

for (const chart of charts) {
  chart.parentElement.querySelector("select")?.addEventListener("change", () => draw(chart, chart.clientWidth));
  const button = chart.parentElement.querySelector(".save");
  button.addEventListener("click", () => {
    const size = { width: PAPER_WIDTH, height: chart.layout.height };
    Plotly.downloadImage(chart, { format: "svg", filename: button.dataset.name, ...size });
  });
}

let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => matchMedia("print").matches || drawAll(), 150);
});
addEventListener("beforeprint", () => drawAll(PAPER_WIDTH));
addEventListener("afterprint", () => drawAll());
drawAll().then(() => document.body.classList.add("drawn"));
