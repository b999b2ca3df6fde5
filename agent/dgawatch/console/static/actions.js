// The dialog through which every operator's action is confirmed and sent.
"use strict";

(() => {
  const dialog = document.getElementById("act");
  const form = dialog.querySelector("form");
  const [problem, done] = [dialog.querySelector("[role=alert]"), document.getElementById("done")];
  const newId = () => crypto.getRandomValues(new Uint32Array(3)).join("-");
  let command, fading;

  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button[data-command]");
    if (!button) return;
    command = { ...JSON.parse(button.dataset.command), id: newId() };
    form.reset();
    for (const part of form.querySelectorAll("[data-for]")) {
      part.hidden = part.disabled = !part.dataset.for.split(" ").includes(command.action);
    }
    form.elements.reason.required = form.elements.reason.dataset.required.split(" ").includes(command.action);
    if (form.elements.by) form.elements.by.value = localStorage.getItem("operator") ?? "";
    form.querySelector("h2").textContent = `${button.textContent}: ${command.transformer}`;
    form.querySelector("[type=submit]").textContent = button.textContent;
    problem.textContent = "";
    dialog.showModal();
  });

  form.querySelector("[value=cancel]").addEventListener("click", () => dialog.close());

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(form));
    if (fields.by) localStorage.setItem("operator", fields.by);
    if (fields.review) fields.review += "T00:00:00Z";
    let reply;
    try {
      const response = await fetch("api/commands", {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ ...fields, ...command }),
        signal: AbortSignal.timeout(30000),
      });
      reply = await response.json();
      // With no verdict the id is kept, so that trying again cannot do it twice.
      if (response.status < 500) command.id = newId();
    } catch {
      reply = {
        ok: false,
        message: "The agent did not answer, so this may not have been done. It is safe to try again.",
      };
    }
    if (!reply.ok) return void (problem.textContent = reply.message);
    if (command.action === "rename")
      return location.assign(`transformer?${new URLSearchParams({ transformer: fields.to })}`);
    dialog.close();
    done.textContent = reply.message;
    clearTimeout(fading);
    fading = setTimeout(() => (done.textContent = ""), 8000);
    document.dispatchEvent(new Event("dgawatch:acted"));
  });
})();
