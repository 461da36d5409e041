/** The wait is there because workerd's clock stands still between I/O. */
export async function timed(work) {
  await new Promise((resolve) => setTimeout(resolve, 0));
  const start = performance.now();
  await work();
  await new Promise((resolve) => setTimeout(resolve, 0));
  return performance.now() - start;
}

export function summary(times) {
  const sorted = times.toSorted((a, b) => a - b);
  const [least, median, most] = [sorted[0], sorted[sorted.length >> 1], sorted.at(-1)];
  return `median ${median.toFixed(1)} ms (${least.toFixed(1)} to ${most.toFixed(1)}, ${times.length} runs)`;
}
