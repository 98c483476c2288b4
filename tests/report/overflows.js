() => {
  const faults = [];
  const note = (fault, node) => faults.push(`${fault}: ${node.textContent.trim().slice(0, 60)}`);
  const leaves = (inner, outer) =>
    inner.width > 0 && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
  const boxOf = (element) => element.getBoundingClientRect();

  const root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push("The page scrolls sideways");
  for (const table of document.querySelectorAll("table")) {
    if (leaves(boxOf(table), boxOf(table.parentElement))) note("A table outgrows its box", table);
  }
  for (const element of document.querySelectorAll("main *")) {
    const isLarger =
      element.scrollWidth > element.clientWidth + 1 ||
      element.scrollHeight > element.clientHeight + 1;
    if (isLarger && getComputedStyle(element).overflow !== "visible") note("Clipped", element);
  }
  for (const axis of document.querySelectorAll(".x-ticks, .axis svg")) {
    const labels = [...axis.children].map(boxOf).filter((box) => box.width > 0);
    if (labels.some((box, at) => at > 0 && box.left < labels[at - 1].right)) note("Labels overlap", axis);
  }
  const texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  const range = document.createRange();
  while (texts.nextNode()) {
    const text = texts.currentNode;
    const box = text.parentElement.closest("td, th, .figures > div, article, section > .plots > figure, main");
    range.selectNodeContents(text);
    if (text.data.trim() && leaves(boxOf(range), boxOf(box))) note("Text leaves its box", text);
  }
  return faults;
}
