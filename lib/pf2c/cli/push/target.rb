# frozen_string_literal: true

require "socket"
require "uri"

require_relative "../command"

module Pf2c
  module CLI
    class Push < Command
      # Where uploads go and under which name, checked by Pyroscope's rules before anything is sent.
      class Target
        SERVICE_NAME = %r{\A[\w./-]+\z}
        LABEL_NAME = /\A(?!__)[a-zA-Z_]\w*\z/
        # Pyroscope sets it, and rejects an upload that has it twice.
        SPY_LABEL = "pyroscope_spy"
        # The name parameter has no way to escape these.
        LABEL_VALUE = /\A[^,{}[:cntrl:]]*\z/
        TENANT = /\A[\w!.*'()-]{1,150}\z/
        TOKEN = /\A[!-~]+\z/
        PORTS = (1..65_535)
        LOOPBACK = /\A(?:localhost|127(?:\.\d+){3}|::1)\z/

        attr_reader :uri, :proxy, :labels, :default_host, :headers, :ca_file, :timeout

        def initialize(chosen, env)
          @env = env
          @secrets = []
          @uri = ingest_uri(chosen[:server] || variable("SERVER_ADDRESS"))
          @proxy = find_proxy
          @service = checked_service(chosen[:service] || variable("APPLICATION_NAME"))
          choose_labels(chosen[:labels])
          @headers = { "Authorization" => authorization,
                       "X-Scope-OrgID" => checked_tenant(chosen[:tenant] || variable("TENANT_ID")) }.compact
          @ca_file = chosen[:ca_file]
          @timeout = chosen[:timeout]
          raise UsageError, "--ca-file needs an https server" if ca_file && !tls?
        end

        # The host is left to samples that name their own, since a label here would override theirs.
        def name(with_host:)
          pairs = { "host" => (default_host if with_host) }.compact.merge(labels)
          "#{@service}{#{pairs.map { |key, value| "#{key}=#{value}" }.join(",")}}"
        end

        def tls? = uri.scheme == "https"

        def exposed? = headers.key?("Authorization") && !tls? && !LOOPBACK.match?(uri.hostname.to_s)

        # For text from the server, which may repeat what it was sent.
        def without_secrets(text) = @secrets.reduce(text.b) { |rest, secret| rest.gsub(secret.b, "[hidden]") }

        def inspect = "#<#{self.class}>"

        private

        # A secret that is mounted from a file often ends in a newline.
        def variable(name) = @env["PYROSCOPE_#{name}"].to_s.b.chomp.then { |text| text unless text.empty? }

        # No message repeats the URL, which may hold a password.
        def ingest_uri(text)
          raise UsageError, "name the server with --server URL or PYROSCOPE_SERVER_ADDRESS" unless text

          uri = checked_uri(URI.parse(text))
          raise UsageError, "credentials belong in PYROSCOPE_BASIC_AUTH_USER and _PASSWORD, not the URL" if uri.userinfo

          uri.path = "#{uri.path.to_s.delete_suffix("/").delete_suffix("/ingest")}/ingest"
          uri
        rescue URI::Error
          raise UsageError, "the server must be a URL of the form http[s]://HOST[:PORT][/PATH]", cause: nil
        end

        def checked_uri(uri)
          is_whole = uri.is_a?(URI::HTTP) && !uri.host.to_s.empty? && PORTS.cover?(uri.port)
          is_whole && !uri.query && !uri.fragment ? uri : raise(URI::InvalidURIError)
        end

        # Its host, port, user and password. Net::HTTP would speak to an https proxy in the clear.
        def find_proxy
          found = uri.find_proxy(@env) or return [nil]
          raise URI::InvalidURIError unless checked_uri(found).scheme == "http"

          user, password = [found.user, found.password].map { |text| text && URI.decode_uri_component(text) }
          @secrets.push(["#{user}:#{password}"].pack("m0"), password.to_s) unless password.to_s.empty?
          [found.hostname, found.port, user, password]
        rescue URI::Error
          raise UsageError, "#{uri.scheme}_proxy must be of the form http://[USER:PASSWORD@]HOST[:PORT]", cause: nil
        end

        def checked_service(service)
          raise UsageError, "name the service with --service NAME or PYROSCOPE_APPLICATION_NAME" unless service
          return service if SERVICE_NAME.match?(service) && service.bytesize <= Native::Upload::VALUE_BYTES

          raise UsageError, "a service's name is up to 2,048 letters, digits and _ . / -, not \"#{service}\""
        end

        def choose_labels(given)
          all = { "host" => Socket.gethostname }.merge(given)
                                                .to_h { |key, value| [checked_key(key), checked_value(key, value)] }
                                                .reject { |_key, value| value.empty? }
          most = Native::Upload::MOST_LABELS
          raise UsageError, "Pyroscope takes #{most} labels at most, host included" if all.size > most

          @default_host = (all.delete("host") unless given.key?("host"))
          @labels = all
        end

        def checked_key(key)
          raise UsageError, "the label #{key} is Pyroscope's own" if key == SPY_LABEL
          return key if LABEL_NAME.match?(key) && key.bytesize <= Native::Upload::NAME_BYTES

          raise UsageError, "a label's name is up to 1,024 letters, digits and _, and starts with no digit or __; " \
                            "not \"#{key}\""
        end

        def checked_value(key, value)
          text = value.dup.force_encoding(Encoding::UTF_8)
          fits = text.bytesize <= Native::Upload::VALUE_BYTES
          return text if fits && text.valid_encoding? && LABEL_VALUE.match?(text)

          raise UsageError, "the label #{key} must be UTF-8 text without a comma or a brace, of 2,048 bytes at most"
        end

        def checked_tenant(tenant)
          return tenant if tenant.nil? || TENANT.match?(tenant)

          raise UsageError, "a tenant is up to 150 letters, digits and !-_.*'(), not \"#{tenant}\""
        end

        def authorization
          user, password, token = %w[BASIC_AUTH_USER BASIC_AUTH_PASSWORD AUTH_TOKEN].map { |name| variable(name) }
          return bearer(token) unless user || password
          raise UsageError, "set PYROSCOPE_AUTH_TOKEN or PYROSCOPE_BASIC_AUTH_USER, not both" if token
          raise UsageError, "set both PYROSCOPE_BASIC_AUTH_USER and its _PASSWORD" unless user && password

          encoded = ["#{user}:#{password}"].pack("m0")
          @secrets.push(encoded, password)
          "Basic #{encoded}"
        end

        def bearer(token)
          return unless token
          raise UsageError, "PYROSCOPE_AUTH_TOKEN holds a character that a header cannot" unless TOKEN.match?(token)

          @secrets << token
          "Bearer #{token}"
        end
      end
    end
  end
end
