import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Has a broker refuse topics as hosted ones do. */
public class SizePolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("banned"))
            throw new PolicyViolationException("Ask the platform team for a name");
        if (Long.parseLong(request.configs().getOrDefault("max.message.bytes", "0")) > 8388608)
            throw new PolicyViolationException("This plan allows messages of 8 MB");
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
