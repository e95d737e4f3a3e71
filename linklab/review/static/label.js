// Post each form in the background and swap in the new page, so that no keystroke is lost to a reload.
let isBusy = false;

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (isBusy) return;
  isBusy = true;
  try {
    const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    const body = new URLSearchParams(new FormData(form, submitter));
    const response = await fetch(url, { method: "POST", body });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const main = page.querySelector("main");
    if (!main) throw new Error(response.statusText);
    const buttonText = document.activeElement === submitter && submitter.textContent;
    document.querySelector("main").replaceWith(main);
    [...main.querySelectorAll("button")].find((button) => button.textContent === buttonText)?.focus();
    history.replaceState(null, "", "./");
    scrollTo(0, 0);
  } catch {
    document.getElementById("message").textContent =
      "Not saved: linklab label is not answering. Start it again and open the new address. Earlier answers are safe.";
    scrollTo(0, 0);
  } finally {
    isBusy = false;
  }
});

document.addEventListener("keydown", (event) => {
  if (event.repeat || event.altKey || event.target.matches("input")) return;
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && key !== "z") return;
  [...document.querySelectorAll("button")].find((button) => button.ariaKeyShortcuts === key)?.click();
});
