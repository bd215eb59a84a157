// Runs before the first paint, on the dashboard and in the admin, so that no page flashes.
document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "auto";

document.addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".topbar details[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
  if (!target.closest("#switch-theme")) return;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = system === "dark" ? "light" : "dark";
  const theme = document.documentElement.dataset.theme === other ? "auto" : other;
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  document.dispatchEvent(new Event("themechange"));
});

document.addEventListener("keydown", ({ key }) => {
  const menu = document.querySelector(".topbar details[open]");
  if (key !== "Escape" || !menu) return;
  menu.open = false;
  menu.querySelector("summary").focus();
});
