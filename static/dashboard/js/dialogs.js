// Opens a dialog on a form that the server writes.
export async function openForm(dialog, url) {
  const response = await fetch(url).catch(() => null);
  if (response?.redirected) return location.reload();
  if (response?.ok) dialog.innerHTML = await response.text();
  else dialog.textContent = "The server did not answer. Press Escape, and try again.";
  htmx.process(dialog);
  dialog.showModal();
}
