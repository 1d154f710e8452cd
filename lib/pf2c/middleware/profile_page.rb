# frozen_string_literal: true

require_relative "captured_response"

module Pf2c
  class Middleware
    # Answers a request that asks for it with its own profile.
    class ProfilePage
      ASKED_IN_QUERY = /(?:\A|&)pf2c=profile(?:&|\z)/
      DEFAULTS = { time_mode: :wall, interval_ms: 1, children: false }.freeze
      HEADERS = { "content-type" => "text/html; charset=utf-8", "cache-control" => "no-store",
                  "x-content-type-options" => "nosniff", "x-frame-options" => "DENY" }.freeze

      def initialize(authorize, options)
        @authorize = authorize
        # The variables are for the process's own recording, whose file must not be replaced.
        @options = Options.resolve(DEFAULTS.merge(options), env: {}) if Pf2c.supported?
      end

      # A request that is upgraded to a WebSocket has no response to replace.
      # Only `true` admits: a refusal such as [401, {}, []] is truthy.
      def wanted?(env)
        query = env["QUERY_STRING"]
        return false unless env["HTTP_PF2C"] == "profile" || (query && !query.empty? && ASKED_IN_QUERY.match?(query.b))

        !env["HTTP_UPGRADE"] && true.equal?(Faults.contain(env) { @authorize.call(env) })
      end

      # The block serves a copy of the request, since only a server may read a body and this is the server of that one.
      # If there can be no page, the application's own response is given.
      def respond(env)
        return Faults.contain(env) { Unsupported.refuse } || yield(env) unless Pf2c.supported?

        id = Random.urandom(8).unpack1("H*").to_s
        profile = nil #: Profile?
        work = -> { Pf2c.label(request: id) { CapturedResponse.new(yield(env.dup)) } }
        response = Faults.around(env, work) { |attempt| profile = BlockProfile.new(@options, attempt).run }
        page = Faults.contain(env) { render(profile, id) } if profile
        return response.to_rack unless page

        [200, { **HEADERS, **response.cookies, "content-length" => page.bytesize.to_s },
         [env["REQUEST_METHOD"] == "HEAD" ? "" : page]]
      end

      private

      # Makes a profile of this request alone, since a selection's page would hold other requests' labels and SQL too.
      def render(profile, id)
        own = export(:msgpack, profile.send(:selection).add_delays.keep_label("request", id))
        export(:html, Profile.send(:from_bytes, own).send(:selection)).force_encoding(Encoding::UTF_8)
      end

      def export(format, selection) = Formats::Buffer.new.tap { Formats.write(format, selection, _1, {}) }.bytes
    end
    private_constant :ProfilePage
  end
end
