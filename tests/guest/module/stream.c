/* /dev/madcap_adapter: messages as a byte stream each way, so that dd can join it to the bridge. */
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>

#include "module.h"

/* Room for thousands of MADs. What comes on top is lost, as on a real port. */
static DECLARE_KFIFO(outgoing, u8, SZ_4M);
static DEFINE_SPINLOCK(sending);
static DEFINE_MUTEX(reading);
static DECLARE_WAIT_QUEUE_HEAD(has_outgoing);

static DEFINE_MUTEX(writing);
static struct whole_message incoming;
static size_t received;

bool stream_send(struct message head, const struct kvec *parts, int count)
{
	unsigned long flags;
	size_t length = 0;
	bool fits;

	for (int index = 0; index < count; index++)
		length += parts[index].iov_len;
	head.length = length;

	spin_lock_irqsave(&sending, flags);
	fits = length <= MAX_MAD_BYTES && kfifo_avail(&outgoing) >= sizeof(head) + length;
	if (fits) {
		kfifo_in(&outgoing, (u8 *)&head, sizeof(head));
		for (int index = 0; index < count; index++)
			kfifo_in(&outgoing, (u8 *)parts[index].iov_base, parts[index].iov_len);
	}
	spin_unlock_irqrestore(&sending, flags);
	wake_up_interruptible(&has_outgoing);
	return fits;
}

static ssize_t stream_read(struct file *file, char __user *to, size_t room, loff_t *position)
{
	unsigned int copied = 0;
	int error = mutex_lock_interruptible(&reading);

	if (error)
		return error;
	error = wait_event_interruptible(has_outgoing, !kfifo_is_empty(&outgoing));
	if (!error)
		error = kfifo_to_user(&outgoing, to, room, &copied);
	mutex_unlock(&reading);
	return error ? error : (ssize_t)copied;
}

static int obey(const struct whole_message *message)
{
	static struct device_state state;
	const struct message *head = &message->head;

	switch (head->kind) {
	case MESSAGE_MAD:
		queues_receive(adapter_find(head->device), message);
		return 0;
	case MESSAGE_ANSWER:
		calls_answer(message);
		return 0;
	case MESSAGE_STATE:
		if (head->length != sizeof(state))
			return -EINVAL;
		memcpy(&state, message->body, sizeof(state));
		return adapter_update(head->device, &state);
	case MESSAGE_REMOVE:
		return adapter_remove(head->device);
	case MESSAGE_SYNC:
		return adapters_sync(head->serial);
	default:
		return -EINVAL;
	}
}

/* How many bytes the incoming message still lacks, as far as is known. */
static size_t missing(void)
{
	size_t head = sizeof(incoming.head);

	return (received < head ? head : head + incoming.head.length) - received;
}

static ssize_t stream_write(struct file *file, const char __user *from, size_t length, loff_t *position)
{
	size_t done = 0;
	int error = 0;

	mutex_lock(&writing);
	while (done < length && !error) {
		size_t part = min(length - done, missing());

		if (received + part > sizeof(incoming)) {
			error = -EMSGSIZE;
		} else if (copy_from_user((u8 *)&incoming + received, from + done, part)) {
			error = -EFAULT;
		} else {
			done += part;
			received += part;
			if (!missing()) {
				received = 0;
				error = obey(&incoming);
			}
		}
	}
	mutex_unlock(&writing);
	return error ? error : (ssize_t)done;
}

static const struct file_operations stream_ops = {
	.owner = THIS_MODULE,
	.open = stream_open,
	.read = stream_read,
	.write = stream_write,
};

static struct miscdevice stream_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &stream_ops,
};

/* There is no exit: the module lives as long as its guest. */
static int __init start(void)
{
	int error = adapters_start();

	INIT_KFIFO(outgoing);
	return error ? error : misc_register(&stream_device);
}
module_init(start);

MODULE_DESCRIPTION("Adapters on madcap's simulated fabric");
MODULE_LICENSE("Dual MIT/GPL");
