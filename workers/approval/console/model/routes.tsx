import { Hono } from "hono";
import { refuse } from "../../../../shared/base/errors.ts";
import { plural } from "../../../../shared/base/words.ts";
import { exposuresOf } from "../../../../shared/contract/check/exposure.ts";
import { buildModel, type Model } from "../../../../shared/contract/model.ts";
import { type ModelMatches, searchModel } from "../../../../shared/tools/describe/search.ts";
import { perform } from "../../api/perform.ts";
import { contractPath, resourcePath } from "../../base/paths.ts";
import type { AppEnv } from "../../http/request.ts";
import { requirePerson } from "../../http/session.ts";
import { Card } from "../components/card.tsx";
import { Markdown } from "../components/markdown.tsx";
import type { Markup } from "../components/markup.ts";
import { Badge, Empty } from "../components/notice.tsx";
import { ShortDigest } from "../components/value.tsx";
import { DriftNotice, LeakNotice, NoContract } from "../contracts/notices.tsx";
import { Heading, Page } from "../layout.tsx";
import { type Fields, queryOf } from "../request.ts";
import { MembersView } from "./access-view.tsx";
import { BoundaryView, NamedTools } from "./boundary-view.tsx";
import { onTableOf } from "./exposures.tsx";
import { ModelIndex } from "./model-index.tsx";
import { ResourceView } from "./resource-view.tsx";

export const modelRoutes = new Hono<AppEnv>().get("/model", requirePerson, async (c) => {
  const { active } = await perform("getModel", {}, c.var);
  return c.html(
    <Page title="Model" person={c.var.person} section="Model">
      <Heading title="Model" lead="All that agents can see, as the tools serve it now.">
        {active && (
          <a class="small" href={contractPath(active.digest)}>
            Contract <ShortDigest digest={active.digest} />
          </a>
        )}
      </Heading>
      <DriftNotice drift={active?.drift} />
      <LeakNotice contract={active?.contract} />
      {active ? browse(buildModel(active.contract, active.lock), queryOf(c)) : <NoContract />}
    </Page>,
  );
});

function browse(model: Model, query: Fields): Markup {
  const [first] = model.boundaries.values();
  if (!first)
    return (
      <div class="stack">
        <NamedTools model={model} />
        <MembersView model={model} />
      </div>
    );

  const boundary = query.boundary ? model.boundaries.get(query.boundary) : first;
  const resource = query.resource ? boundary?.resources.get(query.resource) : undefined;
  if (!boundary || (query.resource && !resource)) {
    refuse("NOT_FOUND", "The active contract has no such resource.", "Find it on the Model page.");
  }
  const found = query.search && searchModel([...model.boundaries.values()], query.search);
  return (
    <div class="columns index-first">
      <ModelIndex model={model} current={resource} search={query.search} />
      <div class="stack">
        {found && <Found {...found} />}
        {!found && resource && (
          <ResourceView
            resource={resource}
            exposures={onTableOf(resource, exposuresOf(model.contract))}
          />
        )}
        {!found && !resource && (
          <>
            <BoundaryView boundary={boundary} area={query.area} />
            <NamedTools model={model} />
            <MembersView model={model} />
          </>
        )}
      </div>
    </div>
  );
}

function Found({ resources, terms }: ModelMatches): Markup {
  const count = resources.length + terms.length;
  return (
    <Card title={plural(count, "match", "matches")} flush>
      {count === 0 && (
        <Empty title="Nothing matches">
          The search covers names, labels, descriptions, kept-out columns and the glossary.
        </Empty>
      )}
      <ul class="list">
        {resources.map(({ resource, own, fields = [], metrics = [], keptOut }) => (
          <li class="entry">
            <div>
              <a class="whole" href={resourcePath(resource)}>
                {resource.name}
              </a>
              <p class="muted small">{resource.spec.description}</p>
              {Object.entries({
                "Matches in its": own,
                "Fields:": fields,
                "Metrics:": metrics,
                "Kept out:": keptOut,
              }).map(
                ([label, names]) =>
                  names.length > 0 && (
                    <p class="small">
                      {label} <strong>{names.join(", ")}</strong>
                    </p>
                  ),
              )}
            </div>
          </li>
        ))}
        {terms.map(({ term, means }) => (
          <li class="entry">
            <div>
              <strong>{term}</strong> <Badge>Glossary</Badge>
              <Markdown text={means} />
            </div>
          </li>
        ))}
      </ul>
    </Card>
  );
}
