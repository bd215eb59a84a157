const page = document.getElementById("docs");

// The dashboard's theme, as the class that Swagger UI goes by.
const { classList, dataset } = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)").matches;
classList.toggle("dark-mode", dataset.theme === "auto" ? systemIsDark : dataset.theme === "dark");

SwaggerUIBundle({
  domNode: page,
  url: page.dataset.schema,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
  validatorUrl: null, // The default would send the document's address to another host.
  requestInterceptor(request) {
    request.headers["X-CSRFToken"] = page.dataset.csrf;
    return request;
  },
});
