# The revocation service. See docs/service.md.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY packages packages
COPY scripts/*.mjs scripts/
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN ln -s /app/dist/capchain.cjs /usr/local/bin/capchain && install -d -o node -g node /data /data/workspace
USER node
ENV CAPCHAIN_HOME=/data/state
VOLUME /data
WORKDIR /data/workspace
EXPOSE 7420
ENTRYPOINT ["capchain", "serve", "--host", "0.0.0.0"]
