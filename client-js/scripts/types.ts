// Prints the types of the routes that the client calls, given the server's OpenAPI document on standard input.

import { json } from "node:stream/consumers";
import openapiTS, { astToString, type OpenAPI3 } from "openapi-typescript";

const ROUTES = ["/api/v1/retrieve", "/api/v1/trajectories", "/api/v1/verdicts"];

const { openapi, info, paths, components } = (await json(process.stdin)) as Required<OpenAPI3>;
const schemas: NonNullable<typeof components.schemas> = {};

function keepSchemasOf(part: unknown): void {
  for (const [, name = ""] of JSON.stringify(part).matchAll(/#\/components\/schemas\/(\w+)/g)) {
    const schema = components.schemas?.[name];
    if (schema && !schemas[name]) {
      schemas[name] = schema;
      keepSchemasOf(schema);
    }
  }
}

keepSchemasOf(ROUTES.map((route) => (paths[route] as { post: unknown }).post));
const types = await openapiTS({ openapi, info, components: { schemas } }, { defaultNonNullable: false });
console.log(
  `// Made by \`make js-types\` from the server's OpenAPI document.\n\n${astToString(types).trim()}`,
);
