// Byline's tracker. It is minified when the server starts; docs/tracker.md describes it.
(() => {
  /** @typedef {[name: string, content: string]} Tag */
  /**
   * @typedef {object} View
   * @property {string} url
   * @property {string} address its path and query
   * @property {string} referrer
   * @property {number} engagedMs
   * @property {number} sentSecs
   * @property {boolean} [counted]
   * @property {{visitor?: string, returning?: boolean}} [reader] as when it was counted, so that it has one visitor
   * @property {Tag[]} [head] goes with each event, until the collector has answered with the canonical URL
   * @property {string} [canonical]
   */
  /** @typedef {((command: string, value?: any) => void) & {q?: [string, any][], loaded?: boolean}} Byline */

  const IDLE_MS = 15e3; // about the time it takes to read a phone's screen without touching it
  const HEARTBEAT_MS = 10e3; // keeps "active readers" current
  const RENDER_MS = 300; // lets a single-page app update its head after it changes the address
  const VISIT_GAP_MS = 30 * 60e3; // the customary end of a visit
  const COOKIE_SECS = 390 * 86400; // the 13 months that European regulators allow
  const RETRY_MS = [2e3, 10e3, 60e3, 300e3]; // outlasts a restart of the collector
  const MAX_TAGS_LENGTH = 12e3; // browsers allow 64 KB for all the requests of a closing page
  const OPTED_OUT = "optout";
  // The parts of JSON-LD that the collector reads. The rest, such as the article's text, stays here.
  const LINKED_KEYS =
    "@graph @type @id name url mainEntity mainEntityOfPage headline author creator articleSection keywords datePublished dateCreated wordCount".split(" ");

  const page = /** @type {Window & {byline?: Byline}} */ (window);
  const doc = /** @type {Document & {prerendering?: boolean}} */ (document);
  const script = /** @type {HTMLScriptElement} */ (doc.currentScript);
  const early = page.byline;
  if (early?.loaded) return; // the snippet was pasted twice

  const { site = location.hostname, api = new URL("collect", script.src).href } = script.dataset;
  /** @param {string} name */
  const enabled = (name) => (script.dataset[name] ?? "false") != "false";
  const cookieless = enabled("cookieless");
  const asksConsent = enabled("consent");

  let segment = script.dataset.segment;
  let consented = !asksConsent;
  /** @type {string | undefined} */
  let ownID;
  /** @type {View} */
  let view;
  let rendering = 0; // a timer
  let conversions = 0; // not yet sent
  let visible = false;
  let activeUntil = 0;
  let accountedAt = 0;

  /**
   * Storage that is blocked and JSON that is broken must not break the publisher's page.
   * @template T
   * @param {() => T} action
   */
  const attempt = (action) => {
    try {
      return action();
    } catch {
      return undefined;
    }
  };

  const randomID = () => [...crypto.getRandomValues(new Uint32Array(3))].map((n) => n.toString(36)).join("");

  // The reader.

  /** @param {string} name */
  const readCookie = (name) => attempt(() => decodeURIComponent(doc.cookie.match(`(?:^|; )${name}=([^;]*)`)?.[1] ?? "")) ?? "";

  /** @param {string} value empty to delete the cookie */
  const store = (value) =>
    attempt(() => {
      const domain = site.replace(/^www\./, "");
      const scope = ("." + location.hostname).endsWith("." + domain) ? ";domain=" + domain : "";
      doc.cookie = `_byline=${encodeURIComponent(value)};path=/;samesite=lax;max-age=${value ? COOKIE_SECS : 0}${scope}`;
    });

  const stored = () => readCookie("_byline");
  const optedOut = () => stored() == OPTED_OUT;
  const mayCount = () => (consented || cookieless) && !optedOut();
  const mayStore = () => consented && (asksConsent || !cookieless) && !optedOut();

  /** @returns {(string | number)[]} the id, when it was last seen, and whether it is returning */
  const adoptOrCreate = () => {
    const name = "_parsely_visitor";
    const theirs = attempt(() => JSON.parse(readCookie(name) || localStorage[name]));
    return theirs?.id && theirs.id != "OPTOUT"
      ? [theirs.id, theirs.last_session_ts || 0, +(theirs.session_count > 1)]
      : [randomID(), Date.now(), 0];
  };

  /** @returns {{visitor?: string, returning?: boolean}} nothing where the collector must derive a daily id */
  const recognise = () => {
    if (!mayStore()) return {};
    const [id, lastSeen, wasReturning] = stored() ? stored().split("|") : adoptOrCreate();
    const returning = wasReturning == 1 || Date.now() - +lastSeen > VISIT_GAP_MS;
    store([id, Date.now(), +returning].join("|"));
    return stored() ? { visitor: ownID ?? "" + id, returning } : { visitor: ownID };
  };

  // The page's metadata.

  /** @type {Map<string, string>} each group of tags and each rewritten address, with the address of the view that first had it */
  const firstSeenAt = new Map();

  /**
   * Returns the tags that describe the current view. Single-page apps often leave some of the
   * previous page's behind, so a group that was first seen at another address is left out.
   */
  const readHead = () => {
    /** @type {Record<string, Tag[]>} */
    const groups = {};
    /** @type {(name: string, content?: string | null) => unknown} */
    const add = (name, content) => content && (groups[/url|link/.test(name) ? name : name.split(/[:-]/)[0]] ??= []).push([name, content]);
    add("title", doc.title);
    add("canonical", /** @type {HTMLLinkElement | null} */ (doc.querySelector("link[rel~=canonical]"))?.href);
    for (const meta of doc.querySelectorAll("meta")) {
      const name = (meta.getAttribute("property") || meta.name).toLowerCase();
      if (/^(parsely-(?!meta|image)|article:|(og:(title|url|type)|author)$)/.test(name)) add(name, meta.content || meta.getAttribute("value"));
    }
    for (const linked of doc.querySelectorAll("script[type='application/ld+json']")) {
      // Templates often leave line breaks inside strings.
      attempt(() => add("ld", JSON.stringify(JSON.parse((linked.textContent ?? "").replace(/\s/g, " ")), LINKED_KEYS)));
    }
    return Object.values(groups).flatMap((tags) => {
      const text = JSON.stringify(tags);
      if (!firstSeenAt.has(text)) firstSeenAt.set(text, view.address);
      return firstSeenAt.get(text) == view.address && text.length < MAX_TAGS_LENGTH ? tags : [];
    });
  };

  // Events.

  /** @type {(action: string, engagedSecs?: number) => void} */
  const send = (action, engagedSecs) => {
    const about = view;
    const { url, referrer, head, canonical } = about;
    const touch = navigator.maxTouchPoints > 1;
    const reader = recognise(); // also keeps the cookie fresh
    if (!about.reader || !mayStore()) about.reader = reader;
    const event = { site, id: randomID(), ts: Date.now(), action, url, canonical, referrer, head, segment, touch, engaged_secs: engagedSecs, ...about.reader };
    /** @param {number} failures */
    const post = async (failures) => {
      if (!mayCount()) return;
      try {
        const body = JSON.stringify({ ...event, sent: Date.now() });
        const response = await fetch(api, { method: "POST", body, keepalive: true, credentials: "omit" });
        const answer = await response.text();
        if (response.ok) [about.canonical, about.head] = [answer, undefined];
        if (response.status < 500 && response.status != 429) return;
      } catch {
        // Offline, or the answer was lost. The id makes it safe to send the event again.
      }
      if (RETRY_MS[failures]) setTimeout(post, RETRY_MS[failures] * (1 + Math.random()), failures + 1);
    };
    post(0);
  };

  /** Adds the time since the last call, as far as the page was visible and the reader active. */
  const account = () => {
    const now = performance.now();
    if (visible && mayCount()) view.engagedMs += Math.max(0, Math.min(now, activeUntil) - accountedAt);
    accountedAt = now;
  };

  const noteActivity = () => {
    // Input comes many times a second, and between two that close the reader was active throughout.
    if (performance.now() > activeUntil) account();
    activeUntil = performance.now() + IDLE_MS;
  };

  /**
   * Sends what is owed: the view once someone can see it, then its conversions and seconds.
   * @param {boolean} [left] the document may already show the next page
   */
  const report = (left) => {
    account();
    if (!mayCount()) return;
    if (!view.counted && visible) {
      view.counted = true;
      if (!left) view.head = readHead();
      send("pageview");
    }
    if (!view.counted) return;
    for (; conversions; conversions--) send("conversion");
    const secs = Math.round(view.engagedMs / 1e3) - view.sentSecs;
    view.sentSecs += secs;
    if (secs) send("heartbeat", secs);
  };

  const reportWhenRendered = () => view && !rendering && report();

  // Views.

  let lastURL = location.href;

  const address = () => location.pathname + location.search;

  /** @param {string} referrer */
  const beginView = (referrer) => {
    view = { url: location.href, address: firstSeenAt.get(address()) ?? address(), referrer, engagedMs: 0, sentSecs: 0 };
    accountedAt = performance.now();
    noteActivity();
  };

  /** @param {boolean} [replaced] */
  const followAddress = (replaced) => {
    const before = new URL(lastURL);
    lastURL = location.href;
    // Rewriting the query in place sorts or filters a page, or tidies its address. It is the same view.
    if (!view) return;
    const [was, is] = [before, location].map((url) => url.pathname.replace(/\/+$/, ""));
    if (was == is && (replaced || before.search == location.search)) return firstSeenAt.set(address(), view.address);
    const redirected = replaced && !view.counted;
    if (!redirected) report(true);
    beginView(redirected ? view.referrer : view.url);
    clearTimeout(rendering);
    rendering = setTimeout(() => {
      rendering = 0;
      report();
    }, RENDER_MS);
  };

  /** @param {Event} [event] */
  const followVisibility = (event) => {
    if (visible) report();
    visible = event?.type != "pagehide" && doc.visibilityState == "visible" && !doc.prerendering;
    if (!visible) return;
    accountedAt = performance.now();
    noteActivity();
    reportWhenRendered();
  };

  /** Remembers the head that a slow app rendered late, so that the next view does not take it for its own. */
  const noteHead = () => view.counted && readHead();

  const start = () => {
    /** @type {(types: string, listener: (event: any) => unknown) => void} */
    const on = (types, listener) => types.split(" ").forEach((type) => addEventListener(type, listener, { capture: true, passive: true }));
    beginView(doc.referrer);
    on("pointerdown pointermove touchmove keydown wheel", noteActivity);
    on("scroll", (event) => event.target == doc && noteActivity()); // a carousel scrolls by itself
    on("timeupdate", (event) => event.target.muted || noteActivity());
    on("click", noteHead);
    on("visibilitychange prerenderingchange pagehide", followVisibility);
    on("popstate", () => followAddress());
    on("pageshow", (event) => {
      if (!event.persisted) return;
      beginView(view.referrer);
      followVisibility();
    });
    setInterval(() => visible && (reportWhenRendered(), noteHead()), HEARTBEAT_MS);
    followVisibility();
  };

  for (const method of /** @type {const} */ (["pushState", "replaceState"])) {
    const original = history[method];
    history[method] = (...args) => {
      original.apply(history, args);
      followAddress(method == "replaceState");
    };
  }

  // The publisher's calls.

  /** @type {Record<string, (value: any) => unknown>} */
  const commands = {
    conversion: () => optedOut() || conversions++,
    segment: (label) => (segment = label ? "" + label : undefined),
    identify: (id) => (ownID = id ? "" + id : undefined),
    // Later, so that the other early calls apply first.
    id: (callback) => setTimeout(() => callback((mayStore() && view?.reader?.visitor) || (recognise().visitor ?? null))),
    consent: (given = true) => {
      consented = !!given;
      if (!given && !optedOut()) store("");
    },
    optout: (out = true) => (out ? store(OPTED_OUT) : optedOut() && store("")),
  };

  /** @type {Byline} */
  const byline = (command, value) => {
    if (view) account();
    commands[command]?.(value);
    if (/^con|^opt/.test(command)) reportWhenRendered();
  };
  byline.loaded = true;
  page.byline = byline;
  if (optedOut()) store(OPTED_OUT); // some browsers end a script's cookies after a week
  for (const [command, value] of early?.q ?? []) byline(command, value);
  if (doc.readyState == "loading") doc.addEventListener("DOMContentLoaded", start);
  else start();
})();
