# frozen_string_literal: true

require_relative "../errors"

module Pf2c
  # The client's side of `require "pf2c/listen"`.
  module Attach
    # The process is there, but has no socket.
    class NotListening < Error; end

    # The process has ended, or has hung up.
    class Gone < Error; end
  end
  private_constant :Attach
end
