// What a process holds, from Linux's /proc.

function statusMb(pid: number, field: string): number {
  const status = Deno.readTextFileSync(`/proc/${pid}/status`);
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(status)![1]) / 1024;
}

export const CAN_INSPECT = Deno.build.os === "linux";

export function residentMb(pid: number): number {
  return statusMb(pid, "VmRSS");
}

export function peakResidentMb(pid: number): number {
  return statusMb(pid, "VmHWM");
}

export function openFiles(pid: number): string[] {
  return Array.from(Deno.readDirSync(`/proc/${pid}/fd`)).flatMap(({ name }) => {
    try {
      return Deno.readLinkSync(`/proc/${pid}/fd/${name}`);
    } catch {
      return []; // closed since it was listed
    }
  });
}
