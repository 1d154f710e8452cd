# frozen_string_literal: true

require "etc"
require_relative "sketched_profile"

# The chunks of a recording that goes on, each of which is a sketch of its own.
class GrowingProfile
  include ChunkFile

  attr_reader :time

  # `time` is where the first chunk starts, in seconds since the epoch.
  def initialize(time, pid: Process.pid, host: Etc.uname[:nodename])
    @start = @time = time
    @process = { "key" => pid, "pid" => pid, "host" => host.encode("UTF-8") }
    @sequence = -1
  end

  # One that is no reset has only the samples of its sketch, so that must have the stacks of the one before.
  def next_chunk(last: false, reset: true, &)
    body = bodies(SketchedProfile.new(&).bytes).first
    offset = ((@time - @start) * 1e6).round
    length = body["process"]["end"]
    @time += length / 1e6
    process = body["process"].merge(@process, "end" => offset + length, "unfinished" => last ? 0 : 1)
    envelop(body.merge("clock" => [(@start * 1e6).round + offset, offset], "process" => process), reset)
  end

  def append(path, **, &) = File.binwrite(path, next_chunk(**, &), mode: "a")

  private

  def envelop(body, reset)
    @sequence += 1
    @reset = @sequence if reset
    body = body.slice("clock", "process", "samples") unless reset
    stored = body.merge("id" => [@process["pid"], @sequence, @reset]).to_msgpack
    header(0, reset ? 1 : 0, stored.bytesize, stored) + stored
  end
end
