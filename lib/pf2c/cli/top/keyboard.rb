# frozen_string_literal: true

module Pf2c
  module CLI
    class Top < Command
      # Cuts what a terminal sends into keys. An arrow, or any other key that is a sequence, is one key.
      class Keyboard
        # A sequence, a character of UTF-8, or a byte.
        KEY = %r{\e\[[0-?]*[ -/]*[@-~]|\eO.|[\xc0-\xff][\x80-\xbf]*|.}mn
        # The start of one whose rest is yet to come. A lone escape is the key of that name.
        UNFINISHED = /(?:\e\[[0-?]{0,32}|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\z/n

        def initialize(io)
          @io = io
          @pending = "".b
        end

        def to_io = @io

        # The keys that have come, or nil once the terminal has gone.
        def read
          bytes, @pending = (@pending + @io.readpartial(4096).b).partition(UNFINISHED)
          bytes.scan(KEY).flatten.map { _1.force_encoding(Encoding::UTF_8) }.select(&:valid_encoding?)
        rescue EOFError, Errno::EIO
          nil
        end
      end
    end
  end
end
