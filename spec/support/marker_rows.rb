# frozen_string_literal: true

require "msgpack"
require_relative "chunk_decoder"

# The markers that have ended, straight from a file, with the stacks that no export shows.
module MarkerRows
  Row = Data.define(:name, :start, :duration, :category, :text) do
    def finish = start + duration

    # The lines of that file in its stack, innermost first.
    def lines_in(file) = text.scan(/#{Regexp.escape(file)}:\d+:(\d+)/).flatten.map(&:to_i)
  end

  def self.read(path = "profile.msgpack")
    text = ChunkDecoder.new(ChunkFile.bodies(File.binread(path))).text
    rows = text.scan(/^marker \S+ (\d+)\+(\d+) kind (8|10)(?: fiber \d+)? '(.*?)'(.*)/)
    rows.map do |start, length, kind, name, rest|
      Row.new(name, start.to_i, length.to_i, kind.to_i, rest)
    end.sort_by(&:finish)
  end
end
