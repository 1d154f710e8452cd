# frozen_string_literal: true

# Profile files as docs/reference/file-format.md describes them, with none of pf2c's own code.
module ChunkFile
  module_function

  def header(codec, flags, size, stored)
    fields = ->(sum) { [0x98, 0xa4, "pf2c", 1, codec, flags, 0xce, size, 0xce, Zlib.crc32(stored), 0xce, sum] }
    bytes = ->(sum) { [*fields[sum], 0xc6, stored.bytesize].pack("CCa4CCCCNCNCNCN") }
    bytes[Zlib.crc32(bytes[0])]
  end

  # `body` is a Hash, or its bytes.
  def chunk(body, codec: 0, size: nil)
    body = body.to_msgpack if body.is_a?(Hash)
    stored = codec == 1 ? Zlib.deflate(body) : body.b
    header(codec, 1, size || body.bytesize, stored) + stored
  end

  def bodies(bytes)
    MessagePack::Unpacker.new.feed_each(bytes).map do |fields|
      codec, flags, size, stored = fields.values_at(2, 3, 4, 7)
      raise "wrong header" unless bytes.include?(header(codec, flags, size, stored) + stored)

      MessagePack.unpack(codec == 1 ? Zlib.inflate(stored) : stored)
    end
  end

  def pack_column(*numbers)
    numbers.map { _1.digits(128) }.flat_map { |digits| [*digits[..-2].map { _1 | 128 }, digits.last] }.pack("C*")
  end

  def column(bytes, count)
    return [0] * count if bytes.nil? || bytes.empty?

    bytes.bytes.slice_after { _1 < 128 }.map do |group|
      group.each_with_index.sum do |byte, at|
        (byte & 127) << (7 * at)
      end
    end
  end

  def zigzag(number) = number.negative? ? (-2 * number) - 1 : 2 * number

  def unzigzag(number) = number.odd? ? -(number + 1) / 2 : number / 2

  def rows(table, *names) = table ? names.map { column(table[_1], table["count"]) }.transpose : []
end
