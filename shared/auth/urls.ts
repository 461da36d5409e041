const LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"];

export function isLoopbackHost(hostname: string): boolean {
  return LOOPBACK_HOSTS.includes(hostname);
}

export function isLoopback({ protocol, hostname }: URL): boolean {
  return protocol === "http:" && isLoopbackHost(hostname);
}

/** HTTPS, or HTTP that never leaves the machine. */
export function isSecureUrl(text: string): boolean {
  return URL.canParse(text) && (new URL(text).protocol === "https:" || isLoopback(new URL(text)));
}
