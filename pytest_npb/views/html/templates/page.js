"use strict";

const PAPER_WIDTH = 680; // pixels: the text of an A4 or Letter page
const charts = [...document.querySelectorAll(".chart")];

function chosenFigure(chart) {
  const { data, layout, choices } = JSON.parse(chart.nextElementSibling.textContent);
  const choice = choices[chart.chosen];
  return choice ? { data: choice.data, layout: { ...layout, ...choice.layout } } : { data, layout };
}

// Always afresh: a chart that is only resized moves its legend too late for the printer.
function draw(chart, width) {
  const chosen = chart.parentElement.querySelector("select")?.selectedIndex;
  if (chart.layout?.width === width && chart.chosen === chosen) return;
  chart.chosen = chosen;
  const { data, layout } = chosenFigure(chart);
  return Plotly.newPlot(chart, data, { ...layout, width }, { displayModeBar: false, showTips: false });
}

function drawAll(width) {
  return Promise.all(charts.map((chart) => draw(chart, width ?? chart.clientWidth)));
}

function svgElement(name, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.textContent = text;
  return element;
}

function wrapped(text, letters) {
  return text.match(new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "g")) ?? [];
}

// Away from the page, a chart must say itself what it shows, and on which cards.
async function titledSvg(chart) {
  const figure = chart.closest("figure");
  const { data, layout } = chosenFigure(chart);
  const image = await Plotly.toImage({ data, layout }, { format: "svg", width: PAPER_WIDTH, height: layout.height });
  const source = decodeURIComponent(image.slice(image.indexOf(",") + 1));
  const plot = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
  const names = [...figure.querySelectorAll("h3, option:checked")];
  const title = names.map((each) => each.textContent).join(": ");
  const svg = svgElement("svg", { width: PAPER_WIDTH, "font-family": layout.template.layout.font.family });
  svg.append(svgElement("title", {}, title), svgElement("rect", { width: "100%", height: "100%", fill: "white" }));
  let y = 4;
  const write = (lines, size, look) => {
    for (const line of lines) svg.append(svgElement("text", { x: 8, y: (y += size + 4), "font-size": size, ...look }, line));
  };
  write(wrapped(title, 78), 15, { "font-weight": "bold" });
  plot.setAttribute("y", (y += 6));
  svg.append(plot);
  y += layout.height;
  write(wrapped(figure.querySelector(".note")?.textContent ?? "", 120), 11, { fill: "#5d6772" });
  write(wrapped(`From the ${document.title}`, 120), 11, { fill: "#5d6772" });
  svg.setAttribute("height", y + 8);
  svg.setAttribute("viewBox", `0 0 ${PAPER_WIDTH} ${y + 8}`);
  return new XMLSerializer().serializeToString(svg);
}

for (const chart of charts) {
  chart.parentElement.querySelector("select")?.addEventListener("change", () => draw(chart, chart.clientWidth));
  const button = chart.parentElement.querySelector(".save");
  button.addEventListener("click", async () => {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([await titledSvg(chart)], { type: "image/svg+xml" }));
    link.download = `${button.dataset.name}.svg`;
    link.click();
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
