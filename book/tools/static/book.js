// Keep the reader's place. Formulas are typeset only as they come near, so the page moves after the browser has scrolled.
const place = (() => {
  const BLOCKS = "h1, h2, h3, h4, p, tr, dt, div.math, div.cell, div.highlight";
  let article, blocks, held, last, timer;

  const top = (element) => element.getBoundingClientRect().top;
  const header = () => parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
  const target = () => document.getElementById(location.hash.slice(1))?.closest("article *");

  // Bring an element to this height on the screen, out of any fold, and keep it there until the reader moves.
  function hold(element, at = header()) {
    if (!element) return;
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
    held = { element, at };
    adjust();
    remember();
  }

  function adjust() {
    if (!held) return;
    scrollBy({ top: top(held.element) - held.at, behavior: "instant" });
    Object.assign(held, { reached: top(held.element), height: article.offsetHeight });
  }

  // The place is a block and its height on the screen: a number of pixels down the page would not last.
  function remember() {
    clearTimeout(timer);
    const shown = [target(), ...blocks].filter((each) => each && !each.closest("details:not([open])"));
    const onScreen = (each) => top(each) >= header() - 2 && top(each) < innerHeight / 2;
    const element = shown.find(onScreen) ?? shown.findLast((each) => top(each) < header()) ?? shown[0];
    if (!element) return;
    last = { element, at: top(element) };
    history.replaceState({ ...history.state, place: [blocks.indexOf(element), last.at] }, "");
  }

  function arrive() {
    const [index, at] = history.state?.place ?? [];
    hold(blocks[index] ?? target(), at);
    remember();
  }

  function onScroll() {
    // If the page has kept its size, then it is the reader who has moved it.
    if (held?.height === article.offsetHeight && Math.abs(top(held.element) - held.reached) > 2) held = undefined;
    clearTimeout(timer);
    timer = setTimeout(remember, 150);
  }

  function onClick(event) {
    const link = event.target.closest?.("a[href]");
    if (!link) return;
    remember();
    if (link.href.split("#")[0] !== location.href.split("#")[0] || event.ctrlKey || event.metaKey) return;
    link.closest("dialog")?.close(); // a phone's Contents
    if (link.hash) setTimeout(() => hold(target()));
  }

  document.addEventListener("DOMContentLoaded", () => {
    article = document.querySelector("article");
    if (!article) return;
    blocks = [...article.querySelectorAll(BLOCKS)].filter((each) => !each.parentElement.closest(".cell"));
    history.scrollRestoration = "manual";
    new ResizeObserver(adjust).observe(article);
    addEventListener("scroll", onScroll);
    addEventListener("click", onClick, true);
    addEventListener("popstate", () => history.state?.place && arrive());
    addEventListener("hashchange", arrive);
    for (const move of ["wheel", "pointerdown", "keydown"]) {
      addEventListener(move, () => (held = undefined), { capture: true, passive: true });
    }
    let width = innerWidth;
    addEventListener("resize", () => {
      const { element, at } = held ?? last ?? {};
      if (width !== (width = innerWidth) && scrollY) hold(element, Math.min(at, innerHeight / 4));
    });
    arrive();
  });
  return { hold };
})();
