// Keeps the page up to date, and says so when it cannot.
"use strict";

(() => {
  const POLL_MS = 2000;
  const PATIENCE_MS = 8000;
  const AGES_MS = 30000; // ages grow even when nothing is stored
  const lost = document.getElementById("lost");
  const written = new Map([...document.querySelectorAll("[data-live]")].map((region) => [region.id, region.innerHTML]));
  let { revision, heard } = document.body.dataset;
  let title = document.title;
  let refreshed = performance.now();
  let timer = null;

  async function get(address) {
    const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status === 404) location.reload(); // the transformer was renamed or retired
    if (!response.ok) throw new Error(response.statusText);
    return response;
  }

  /** Replace what changed, and leave the keyboard where it was. */
  async function refresh() {
    const page = new DOMParser().parseFromString(await (await get(location.href)).text(), "text/html");
    const fresh = [...page.querySelectorAll("[data-live]")];
    if (fresh.map(({ id }) => id).join() !== [...written.keys()].join()) return location.reload();
    const label = ({ href, dataset, textContent }) => href ?? JSON.stringify([dataset, textContent]);
    for (const { id, innerHTML, childNodes } of fresh.filter(({ id, innerHTML }) => written.get(id) !== innerHTML)) {
      const region = document.getElementById(id);
      const focused = region.contains(document.activeElement) && label(document.activeElement);
      written.set(id, innerHTML);
      region.replaceChildren(...childNodes);
      if (focused)
        [...region.querySelectorAll("a, button")]
          .find((control) => label(control) === focused)
          ?.focus({ preventScroll: true });
    }
    title = page.title;
    heard = page.body.dataset.heard;
    const loading = [];
    document.dispatchEvent(new CustomEvent("dgawatch:changed", { detail: loading }));
    await Promise.all(loading);
  }

  async function poll() {
    const began = performance.now();
    timer = null;
    try {
      const pulse = await (await get("api/pulse")).json();
      if (pulse.revision !== revision || began - refreshed > AGES_MS || !lost.hidden) {
        await refresh();
        [revision, refreshed] = [pulse.revision, began];
      }
      lost.hidden = true;
    } catch {
      lost.querySelector("time").textContent = heard;
      lost.hidden = false;
    }
    document.body.classList.toggle("lost", !lost.hidden);
    document.title = lost.hidden ? title : `NO CONTACT · ${title}`;
    // A box that answers slowly is asked less often.
    timer = setTimeout(poll, Math.min(Math.max(POLL_MS, 4 * (performance.now() - began)), 10000));
  }

  function pollNow() {
    if (timer === null) return;
    clearTimeout(timer);
    poll();
  }

  document.addEventListener("dgawatch:acted", pollNow);
  document.addEventListener("visibilitychange", pollNow);
  timer = setTimeout(poll, POLL_MS);
})();
