"use strict";

const PAPER_WIDTH = 680; // pixels: the text of an A4 or Letter page
const charts = [...document.querySelectorAll(".chart")];

async function draw(chart) {
  const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
  await Plotly.newPlot(chart, data, layout, { displayModeBar: false, showTips: false });
  const button = chart.parentElement.querySelector(".save");
  const image = { format: "svg", filename: button.dataset.name, width: PAPER_WIDTH, height: layout.height };
  button.addEventListener("click", () => Plotly.downloadImage(chart, image));
}

function fit(width) {
  for (const chart of charts) {
    const wanted = width ?? chart.clientWidth;
    if (chart.layout.width !== wanted) Plotly.relayout(chart, { width: wanted });
  }
}

Promise.all(charts.map(draw)).then(() => {
  document.body.classList.add("drawn");
  addEventListener("resize", () => matchMedia("print").matches || fit());
  addEventListener("beforeprint", () => fit(PAPER_WIDTH));
  addEventListener("afterprint", () => fit());
});
