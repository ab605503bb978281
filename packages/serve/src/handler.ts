import { type Context, Hono } from 'hono';
import { cors } from 'hono/cors';
import { readAccess, refuseForeigners, requireKey } from './access.js';
import { answer, type Route } from './answer.js';
import { ApiError, explain, hangUp } from './errors.js';
import { type HandlerOptions, settle } from './options.js';
import { Places } from './places.js';
import { chatRoute } from './routes/chat.js';
import { completionsRoute } from './routes/completions.js';
import { embeddingsRoute } from './routes/embeddings.js';

/** OpenAI's protocol, for any server that speaks `Request` and `Response`. */
export interface Handler {
  /** Answers a request. It never rejects: a failure is a response with OpenAI's shape of error. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Makes new work and the health check get 503, and resolves when the replies that were under way are written. */
  readonly drain: () => Promise<void>;
}

/** Serves `/v1/chat/completions`, `/v1/completions`, `/v1/embeddings`, `/v1/models` and `/health`. */
export function createHandler(options: HandlerOptions): Handler {
  const settings = settle('createHandler', options);
  const { language, embedding, log } = settings;
  const access = readAccess(options);
  const places = new Places(settings.maxRequests);
  const through = (route: Route) => (context: Context) => answer(context.req.raw, route, places, settings);

  let isLost = false;
  for (const model of [language?.engine.model, embedding?.model]) {
    model?.device.lost.then(({ reason, message }) => {
      if (reason === 'lost' && !isLost) log(`The device was lost, so the server must be started again: ${message}`);
      isLost = true;
    });
  }
  const created = Math.floor(Date.now() / 1000);
  const names = new Set([language, embedding].flatMap((served) => served?.name ?? []));
  const models = [...names].map((id) => ({ id, object: 'model', created, owned_by: 'tensorloom' }));

  const app = new Hono({ strict: false });
  app.use(refuseForeigners(access));
  // Only allowed origins get this far. A preflight has no key, and a page must be able to read that its key is wrong.
  app.use(cors({ origin: (origin) => origin, allowMethods: ['GET', 'POST'], exposeHeaders: ['Retry-After'] }));
  app.get('/health', async (context) => {
    places.requireOpen();
    if (isLost) throw new ApiError('unavailable', 'The device is gone.');
    // A request for no tokens runs nothing, but an engine that has stopped for good refuses it.
    for await (const _ of language?.engine.generate([0], { maxTokens: 0 }) ?? []);
    return context.json({ status: 'ok' });
  });
  if (access.apiKey) app.use(requireKey(access.apiKey));
  app.post('/v1/chat/completions', through(chatRoute(language)));
  app.post('/v1/completions', through(completionsRoute(language)));
  app.post('/v1/embeddings', through(embeddingsRoute(embedding)));
  app.get('/v1/models', (context) => context.json({ object: 'list', data: models }));
  app.get('/v1/models/:id{.+}', (context) => {
    const model = models.find(({ id }) => id === context.req.param('id'));
    if (!model) throw new ApiError('model_not_found', 'There is no such model. /v1/models lists them.', 'model');
    return context.json(model);
  });
  app.notFound(() => {
    const routes = app.routes.filter(({ method }) => method !== 'ALL').map(({ method, path }) => `${method} ${path}`);
    const list = routes.filter((route) => !route.includes(':')).join(', ');
    return new ApiError('unknown_url', `There is no such route. There are ${list}.`).toResponse();
  });
  app.onError((error) => explain(error, log).toResponse());

  return {
    // Hono's server for Node makes a request's signal when it is first read, and would miss a hang-up before that.
    fetch: async (request) => (request.signal.aborted ? hangUp().toResponse() : app.fetch(request)),
    drain: () => places.drain(),
  };
}
