import { groupBy } from "../../../../shared/base/group-by.ts";
import type { Boundary, Model, Resource } from "../../../../shared/contract/model.ts";
import { pathWith, resourcePath } from "../../base/paths.ts";
import { Button, Field, Form } from "../components/form.tsx";
import type { Markup } from "../components/markup.ts";

/** Up to this many resources, every subject area starts unfolded. */
const MAX_UNFOLDED = 40;
const NO_AREA = "Other";

export function areasOf(boundary: Boundary): Map<string, Resource[]> {
  return groupBy(boundary.resources.values(), ({ spec }) => spec.area ?? NO_AREA);
}

/** Source and boundary, then subject area, then resource. */
export function ModelIndex(props: { model: Model; current?: Resource; search?: string }): Markup {
  const { model, current, search } = props;
  return (
    <nav class="index stack" aria-label="Resources">
      <Form action="/model" method="get" layout="fields">
        <Field label="Find a resource or field" name="search" value={search} />
        <Button>Find</Button>
      </Form>
      {[...model.boundaries.values()].map((boundary) => (
        <div>
          <p class="muted small">
            {boundary.source.name} · {boundary.source.engine}
          </p>
          <h2>
            <a href={pathWith("/model", { boundary: boundary.spec.name })}>{boundary.spec.name}</a>
          </h2>
          {[...areasOf(boundary)].map(([area, resources]) => (
            <details
              open={boundary.resources.size <= MAX_UNFOLDED || resources.some((r) => r === current)}
            >
              <summary>
                {area} <span class="muted">{resources.length}</span>
              </summary>
              <ul>
                {resources.map((resource) => (
                  <li>
                    <a
                      href={resourcePath(resource)}
                      aria-current={resource === current ? "page" : undefined}
                    >
                      {resource.name}
                    </a>
                  </li>
                ))}
              </ul>
            </details>
          ))}
        </div>
      ))}
    </nav>
  );
}
