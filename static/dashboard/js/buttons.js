// Buttons are `hx-post`, with `hx-confirm` to ask first and take a reason. Each gets a notice back.
import { refresh } from "./visits.js";

const notices = document.getElementById("notices");
const dialog = document.getElementById("confirm");
let fading;

document.addEventListener("htmx:config:request", ({ detail: { ctx } }) => {
  ctx.request.headers["X-CSRFToken"] = document.querySelector("[name=csrfmiddlewaretoken]").value;
  ctx.target = notices;
});

document.addEventListener("htmx:confirm", (event) => {
  event.preventDefault();
  const { ctx, issueRequest, dropRequest } = event.detail;
  const form = dialog.querySelector("form");
  form.reset();
  dialog.querySelector("h2").textContent = ctx.confirm;
  dialog.querySelector("[value=yes]").textContent = ctx.sourceElement.textContent;
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "yes") return dropRequest();
    ctx.request.body.set("reason", form.elements.reason.value);
    issueRequest();
  };
  dialog.showModal();
});

document.addEventListener("htmx:after:request", (event) => {
  const { response } = event.detail.ctx;
  clearTimeout(fading);
  if (!response.headers.has("X-Notice")) {
    event.preventDefault();
    complain(`The server answered ${response.status}. Reload the page and try again.`);
  } else if (response.status === 200) {
    // A refusal stays until it is clicked away.
    fading = setTimeout(() => notices.replaceChildren(), 5000);
    refresh();
  }
});

document.addEventListener("htmx:error", () =>
  complain("The server did not answer, so that may not have been done."),
);

notices.addEventListener("click", () => notices.replaceChildren());

function complain(text) {
  const notice = document.createElement("p");
  notice.className = "notice callout is-dead";
  notice.textContent = text;
  notices.replaceChildren(notice);
}
