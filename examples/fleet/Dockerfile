# The Express template, on the Weirgate of this checkout. The build context is the checkout's root.
FROM node:24-slim AS build
WORKDIR /weirgate
COPY . .
RUN npm pack --pack-destination /tmp
WORKDIR /app
COPY examples/express-gateway .
RUN npm install /tmp/weirgate-*.tgz && npm run build && npm prune --omit=dev

FROM node:24-slim
WORKDIR /app
COPY --from=build /app .
USER node
CMD ["node", "dist/main.js"]
