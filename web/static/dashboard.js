// Adds live updates, tooltips and a few conveniences to pages that the server has rendered.
// It moves the server's elements and sets text, and never builds markup.
(() => {
  /** @typedef {{x: number, y: number | null, title: string, rows: [string, string][]}} Tip */

  const PATIENCE_MS = 15e3; // longer than the server waits for a panel
  const YEAR_SECS = 365 * 86400;
  const MOVE_MS = 500;

  const root = document.documentElement;
  const body = document.body;
  /** @param {string} id */
  const byID = (id) => document.getElementById(id);
  /**
   * @param {Event} event
   * @param {string} selector
   * @returns {HTMLElement | null}
   */
  const within = (event, selector) => (event.target instanceof Element ? event.target.closest(selector) : null);

  // Tooltips

  const tooltip = /** @type {HTMLElement} */ (byID("tooltip"));
  /** @type {{chart: HTMLElement, index: number} | undefined} */
  let pointed;

  /**
   * @param {HTMLElement} chart
   * @returns {Tip[]}
   */
  const tipsOf = (chart) => JSON.parse(chart.dataset.tips ?? "[]");
  /** @param {HTMLElement} chart */
  const plotOf = (chart) => (chart.querySelector(".plot > line") ?? chart).getBoundingClientRect();
  /**
   * @param {string} tag
   * @param {string} text
   */
  const element = (tag, text) => Object.assign(document.createElement(tag), { textContent: text });

  function hideTip() {
    pointed?.chart.classList.remove("pointed");
    pointed = undefined;
    tooltip.hidden = true;
  }

  /**
   * @param {HTMLElement} chart
   * @param {number} wanted
   */
  function showTip(chart, wanted) {
    hideTip();
    const tips = tipsOf(chart);
    const index = Math.max(0, Math.min(tips.length - 1, wanted));
    const tip = tips[index];
    if (!tip || !chart.isConnected) return;
    pointed = { chart, index };
    chart.classList.add("pointed");
    chart.style.setProperty("--x", `${tip.x}%`);
    chart.style.setProperty("--y", `${tip.y ?? 0}%`);
    chart.style.setProperty("--dot", tip.y === null ? "0" : "1");
    tooltip.hidden = false;
    tooltip.replaceChildren(element("strong", tip.title), ...tip.rows.flatMap(([name, value]) => [element("span", name), element("b", value)]));
    const plot = plotOf(chart);
    const x = plot.left + (plot.width * tip.x) / 100;
    tooltip.style.left = `${Math.max(4, tip.x > 50 ? x - tooltip.offsetWidth - 12 : Math.min(x + 12, root.clientWidth - tooltip.offsetWidth - 4))}px`;
    tooltip.style.top = `${Math.max(4, chart.getBoundingClientRect().top)}px`;
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const chart = within(event, ".chart");
    if (!chart) return hideTip();
    const plot = plotOf(chart);
    const distances = tipsOf(chart).map((tip) => Math.abs(plot.left + (plot.width * tip.x) / 100 - event.clientX));
    showTip(chart, distances.indexOf(Math.min(...distances)));
  }

  /**
   * @param {HTMLElement} chart
   * @param {KeyboardEvent} event
   */
  function step(chart, event) {
    const latest = tipsOf(chart).map((tip) => tip.y !== null).lastIndexOf(true);
    const at = pointed?.chart === chart ? pointed.index : undefined;
    const moves = { ArrowLeft: (at ?? latest + 1) - 1, ArrowRight: (at ?? -1) + 1, Home: 0, End: latest };
    const to = moves[/** @type {keyof typeof moves} */ (event.key)];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    showTip(chart, to);
  }

  addEventListener("pointermove", point);
  addEventListener("pointerdown", point);
  addEventListener("focusout", hideTip);
  addEventListener("wheel", hideTip, { passive: true });
  addEventListener("pointercancel", hideTip);

  // Live updates

  /** @param {Node} node */
  const keyOf = (node) => (node instanceof Element ? (node.getAttribute("data-key") ?? node.id) : "");

  /**
   * Makes an element like a fresh one, keeping the nodes that it can, and with them the focus and the selection.
   * @param {Node} held
   * @param {Node} fresh
   */
  function patch(held, fresh) {
    if (held.isEqualNode(fresh)) return;
    if (!(held instanceof Element && fresh instanceof Element)) return void (held.nodeValue = fresh.nodeValue);
    for (const name of held.getAttributeNames()) if (!fresh.hasAttribute(name)) held.removeAttribute(name);
    for (const { name, value } of fresh.attributes) if (held.getAttribute(name) !== value) held.setAttribute(name, value);
    const spare = [...held.childNodes];
    const children = [...fresh.childNodes].map((child) => {
      const at = spare.findIndex((old) => old.nodeName === child.nodeName && keyOf(old) === keyOf(child));
      if (at < 0) return child;
      const [old] = spare.splice(at, 1);
      patch(old, child);
      return old;
    });
    for (const old of spare) old.remove();
    children.forEach((child, i) => held.childNodes[i] === child || held.insertBefore(child, held.childNodes[i] ?? null));
  }

  /**
   * @param {HTMLElement} live
   * @param {HTMLElement} fresh
   */
  function update(live, fresh) {
    const focused = document.activeElement;
    const rows = [...live.querySelectorAll("li")].map((row) => ({ row, top: row.offsetTop }));
    patch(live, fresh);
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
    if (pointed) showTip(pointed.chart, pointed.index);
    if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
    for (const { row, top } of rows) {
      if (row.isConnected && row.offsetTop !== top) row.animate({ translate: [`0 ${top - row.offsetTop}px`, "0 0"] }, { duration: MOVE_MS, easing: "ease" });
    }
  }

  /** @param {boolean} offline */
  function setOffline(offline) {
    body.classList.toggle("offline", offline);
    byID("offline")?.toggleAttribute("hidden", !offline);
  }

  function schedule() {
    const secs = Number(byID("freshness")?.dataset.refresh);
    if (secs) setTimeout(refresh, secs * 1e3);
  }

  /**
   * The page's policy forbids parsing text as markup, so the browser parses the response itself.
   * @param {string} url
   * @returns {Promise<XMLHttpRequest>} also if it fails
   */
  function fetchPage(url) {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "document", timeout: PATIENCE_MS });
    request.open("GET", url);
    request.send();
    return new Promise((resolve) => (request.onloadend = () => resolve(request)));
  }

  async function refresh() {
    if (document.hidden) return document.addEventListener("visibilitychange", refresh, { once: true });
    if (byID("pause")?.ariaPressed === "true") return schedule();
    const { responseXML, status } = await fetchPage(location.href);
    const live = byID("live");
    const fresh = responseXML?.getElementById("live");
    if (live && fresh) update(live, fresh);
    else if (status > 0 && status < 429) return location.reload(); // signed out, or the site is gone
    setOffline(!fresh);
    schedule();
  }
  schedule();

  // Controls

  /** @param {Element | null} [kept] */
  function closeMenus(kept) {
    for (const menu of document.querySelectorAll("details[open]")) if (menu !== kept) menu.removeAttribute("open");
  }

  function switchTheme() {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
    document.cookie = `byline-theme=${root.dataset.theme}; path=/; max-age=${YEAR_SECS}; samesite=lax`;
  }

  /** @param {HTMLElement} button */
  async function copy(button) {
    const code = /** @type {Element} */ (button.previousElementSibling);
    getSelection()?.selectAllChildren(code); // over plain HTTP there is no clipboard, but the keyboard still copies
    await navigator.clipboard?.writeText(code.textContent ?? "");
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  }

  // The filter form suggests the values that lead their own table.
  async function suggest() {
    const source = () => document.querySelector("#filters option:checked")?.getAttribute("data-values");
    const url = source();
    byID("values")?.replaceChildren();
    const rows = url ? (await fetchPage(url)).responseXML?.querySelectorAll("tr[data-key]") : undefined;
    if (!rows || url !== source()) return;
    const options = [...rows].map((row) => new Option(row.querySelector("a")?.textContent ?? "", row.getAttribute("data-key") ?? ""));
    byID("values")?.replaceChildren(...options);
  }
  document.querySelector("#filters summary")?.addEventListener("click", suggest, { once: true });
  document.querySelector("#filters select")?.addEventListener("change", suggest);

  addEventListener("click", (event) => {
    closeMenus(within(event, "details"));
    const button = within(event, "button");
    if (button?.id === "theme") switchTheme();
    if (button?.id === "pause") button.ariaPressed = String(button.ariaPressed !== "true");
    if (button?.hasAttribute("data-copy")) copy(button);
    const leaves = within(event, "a[href^='/']:not(#export)") && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
    if (leaves) body.classList.add("loading");
  });
  addEventListener("submit", () => body.classList.add("loading"));
  addEventListener("pageshow", () => body.classList.remove("loading"));

  addEventListener("keydown", (event) => {
    const chart = within(event, ".chart");
    if (chart) step(chart, event);
    if (event.key === "Escape") {
      within(event, "details")?.querySelector("summary")?.focus();
      closeMenus();
      hideTip();
      byID("leave")?.click();
    }
    if (event.key === "/" && !within(event, "input, select")) {
      event.preventDefault();
      /** @type {HTMLElement | null} */ (document.querySelector("input[type=search]"))?.focus();
    }
  });

  const zone = document.querySelector("[data-zone]");
  if (zone instanceof HTMLInputElement) {
    zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
    zone.list?.append(...Intl.supportedValuesOf("timeZone").map((name) => new Option(name)));
  }
  const tab = document.querySelector(".tabs [aria-current]");
  if (tab instanceof HTMLElement) tab.parentElement?.scrollTo(tab.offsetLeft - root.clientWidth / 3, 0);
})();
