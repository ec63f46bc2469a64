// Uses a report as a reader would, and leaves the outcome on its body.
(async () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const settle = () => new Promise((resolve) => setTimeout(resolve, 200));
  const check = (holds, what) => { if (!holds) throw new Error(what); };
  const panes = async () => (await settle(), all(".pane").map((pane) => pane.toDataURL()));
  const name = () => all(".name")[0].textContent;
  // Which of the three panes an action changes, such as "110".
  const changes = async (action) => {
    const before = await panes();
    action();
    return (await panes()).map((after, pane) => Number(after !== before[pane])).join("");
  };
  const key = (key) => changes(() => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true })));
  const mouse = (Kind, type, options) => changes(() => {
    const { left, top } = all(".pane")[0].getBoundingClientRect();
    all(".pane")[0].dispatchEvent(new Kind(type, { clientX: left + 200, clientY: top + 100, ...options }));
  });

  check(document.title.startsWith("</title>"), "the title is not text");
  await key("1");
  check(name() === "<b>&_%", "a label is not text");
  check((await key("ArrowRight")) === "110" && name() === "=1+1", "an arrow does not flip");
  check((await key("r")) === "100" && (await panes())[0] === (await panes())[2], "r does not show the reference");
  await key("r");
  check((await key("m")) === "010", "m does not change the map");
  check((await key("l")) === "100", "l does not change the layer");
  check((await key("E")) === "101", "exposure does nothing");
  check((await key("+")) === "111", "zoom is not linked");
  check((await mouse(PointerEvent, "pointermove", { buttons: 1, movementX: 40 })) === "111", "panning is not linked");
  check((await mouse(WheelEvent, "wheel", { deltaY: -1, ctrlKey: true })) === "111", "the wheel does not zoom");
  await key("0");
  await mouse(PointerEvent, "pointermove", {});
  const red = parseFloat(all("output")[2].value);
  check(red > 0.5 && red <= 1.05, `the ball's radiance reads ${red}`);

  check((await changes(() => all(".regions button")[1].click())) === "111", "the region is not outlined");
  const table = all(".part:not([hidden]) table")[0];
  check(table.closest(".part").dataset.region === "1", "the region's table is hidden");
  for (const sign of [1, -1]) {
    table.tHead.rows[0].cells[3].firstChild.click();
    const errors = [...table.tBodies[0].rows].map((row) => sign * row.cells[3].dataset.value);
    check(errors[0] <= errors[1] && errors[1] <= errors[2] && errors[0] < errors[2], "the table does not sort");
  }
  return "passed";
})().catch((error) => error.message).then((outcome) => (document.body.dataset.outcome = outcome));
