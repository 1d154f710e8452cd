# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../errors"
require_relative "../output/formats"
require_relative "../output/output"

module Pf2c
  # Profiles in Ruby's Marshal format. pf2's are a Hash, which is converted without Marshal.load. Ours are chunks after
  # a short prefix, which the reader steps over.
  module Pf2prof
    MAX_BYTES = Native::MAX_PF2PROF_BYTES
    HASH_PREFIX = "\x04\x08{".b.freeze
    STRING_PREFIX = "\x04\x08\"".b.freeze
    PROFILE_PREFIX = "\x04\x08u:\x12Pf2c::Profile".b.freeze

    class << self
      def match?(first_bytes) = first_bytes.start_with?(HASH_PREFIX)

      def to_chunks(bytes, name)
        Native.convert_pf2prof(bytes)
      rescue Error => e
        raise Error, "#{Output.printable(name)}: #{e.message}"
      end

      # Writes what Marshal.dump gives for a Profile of the selection.
      def write(selection, io)
        chunks = Formats::Buffer.new
        selection.export("msgpack", chunks, {})
        io.write(PROFILE_PREFIX)
        io.write(Marshal.dump(chunks.bytes).delete_prefix(STRING_PREFIX))
      end
    end
  end
  private_constant :Pf2prof
end
