// "Report this item" goes through Gradio, which knows who is signed in.
function watchReports(root, send) {
  let sending = null;
  root.addEventListener("click", ({ target }) => {
    if (!target.matches("[data-report]")) return;
    sending = target.closest(".report");
    target.disabled = true;
    send({ ...sending.dataset, text: sending.querySelector("textarea").value });
  });
  document.addEventListener("pb-note-answer", ({ detail }) => {
    if (!sending) return;
    sending.querySelector("[data-report]").disabled = false;
    sending.querySelector("[data-report-outcome]").textContent = detail?.message ?? "It could not be sent. Try again.";
    if (detail?.sent) sending.querySelector("textarea").value = "";
  });
}
